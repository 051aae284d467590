//! Folders in MaskBench's layout: one file for each schema, with labelled instances.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::{Json, read_text};

/// A schema and its examples.
#[derive(Debug, Deserialize)]
pub struct Entry {
    /// The schema, with its keys in the order of the file.
    pub schema: Json,
    /// The labelled instances, which some files lack.
    #[serde(default)]
    pub tests: Vec<Example>,
}

/// A labelled instance. The official test suite writes its own in the same way.
#[derive(Debug, Deserialize)]
pub struct Example {
    /// What the instance is meant to show.
    #[serde(default)]
    pub description: String,
    /// Whether the schema allows it.
    pub valid: bool,
    /// The instance.
    pub data: Json,
}

impl Entry {
    /// Reads a MaskBench file, or a file that holds a bare schema.
    pub fn read(path: &Path) -> Result<Entry> {
        let text = read_text(path)?;
        let text = text.trim_start_matches('\u{feff}');
        let entry = serde_json::from_str(text);
        let entry = entry.or_else(|_| text.parse().map(|schema| Entry { schema, tests: vec![] }));
        entry.with_context(|| format!("{} is not JSON", path.display()))
    }
}

/// The files of `folder` that have one of these extensions, sorted by name. None is an error.
pub fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let listing = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
    let mut files = listing.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| extensions.iter().any(|wanted| path.extension() == Some(wanted.as_ref())));
    ensure!(!files.is_empty(), "{} has no .{} file", folder.display(), extensions.join(" or ."));
    files.sort();
    Ok(files)
}

/// The name that a file goes by in reports: its own, without the extension.
pub fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
