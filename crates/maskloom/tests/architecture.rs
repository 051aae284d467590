//! Keeps the documentation pointing at things that exist.

use std::fs;
use std::path::{Path, PathBuf};

/// The folders at the top of the repository that the code map describes.
const FOLDERS: [&str; 6] = ["crates/", "benches/", "fixtures/", "fuzz/", "python/", ".ci/"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The lines of a page that lie outside its code blocks.
fn prose(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).flat_map(str::lines).map(String::from).collect()
}

/// What stands between backticks.
fn quoted(line: &str) -> impl Iterator<Item = &str> {
    line.split('`').skip(1).step_by(2)
}

/// The names of a folder's entries.
fn entries(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).collect()
}

/// The paths that `ARCHITECTURE.md` names. One that starts with `src/` is in its heading's crate.
fn mapped_paths() -> Vec<String> {
    let (mut paths, mut section) = (Vec::new(), String::new());
    for line in prose(&root().join("ARCHITECTURE.md")) {
        if line.starts_with('#') {
            section = quoted(&line).collect();
        }
        for text in quoted(&line) {
            if text.starts_with("src/") {
                paths.push(format!("{section}/{text}"));
            } else if FOLDERS.iter().any(|folder| text.starts_with(folder)) {
                paths.push(text.to_owned());
            }
        }
    }
    paths
}

/// The targets of a page's links within the repository.
fn links(page: &Path) -> Vec<String> {
    let text = prose(page).join("\n");
    let outside_code: String = text.split('`').step_by(2).collect();
    let targets = outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://")).map(String::from).collect()
}

/// The fragments that lead to a page's headings, as GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &String| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    prose(page).iter().filter(|line| line.starts_with('#')).map(anchor).collect()
}

/// The pages under `docs/`, as paths from the root.
fn manual() -> Vec<String> {
    let names = entries(&root().join("docs")).into_iter().filter(|name| name.ends_with(".md"));
    names.map(|name| format!("docs/{name}")).collect()
}

#[test]
fn the_code_map_names_only_real_paths() {
    let mut missing = mapped_paths();
    missing.retain(|path| !root().join(path).exists());
    assert!(missing.is_empty(), "ARCHITECTURE.md names paths that do not exist: {missing:?}");
}

#[test]
fn the_code_map_names_every_crate() {
    let paths = mapped_paths();
    let mut unnamed = entries(&root().join("crates"));
    unnamed.retain(|name| !paths.contains(&format!("crates/{name}")));
    assert!(unnamed.is_empty(), "ARCHITECTURE.md leaves out {unnamed:?}");
}

#[test]
fn the_readme_links_every_page() {
    let linked = links(&root().join("README.md"));
    let mut unlinked = manual();
    unlinked.retain(|page| !linked.contains(page));
    assert!(unlinked.is_empty(), "README.md leaves out {unlinked:?}");
}

#[test]
fn no_link_is_dead() {
    let mut dead = Vec::new();
    for name in manual().into_iter().chain(["README.md", "ARCHITECTURE.md"].map(String::from)) {
        let page = root().join(&name);
        for link in links(&page) {
            let (file, fragment) = link.split_once('#').unwrap_or((link.as_str(), ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || anchors(&target).iter().any(|anchor| anchor == fragment);
            if !(target.exists() && (fragment.is_empty() || has_heading())) {
                dead.push(format!("{name}: {link}"));
            }
        }
    }
    assert!(dead.is_empty(), "dead links: {dead:?}");
}
