//! Fetches a model from the Hugging Face hub into the cache that its Python client uses.
//!
//! Invariant: a file appears in a snapshot only when it is whole, and `refs/main` is moved only
//! once every needed file is there. So an interrupted download never spoils the cache.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};

use super::folder;
use crate::error::{InFile, LoadError};

const SMALL_FILES: [&str; 6] = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "model.safetensors.index.json",
];

/// Returns the model's folder, or its one GGUF file, fetching what the cache lacks.
pub(super) fn fetch(name: &str) -> Result<PathBuf, LoadError> {
    let (id, tag) = name.split_once(':').map_or((name, None), |(id, tag)| (id, Some(tag)));
    let parts: Vec<&str> = id.split('/').collect();
    if parts.len() != 2 || !parts.iter().all(|part| is_plain(part)) || id.ends_with(".gguf") {
        return Err(LoadError::NotFound(name.to_owned()));
    }
    let failed = |reason| LoadError::Hub { id: id.to_owned(), reason };
    let hub = Hub::from_environment(id).map_err(failed)?;
    let online = if is_set("HF_HUB_OFFLINE") {
        Err("it is not in the cache and HF_HUB_OFFLINE is set".to_owned())
    } else {
        hub.listing()
    };
    let listing = online
        .or_else(|reason| {
            hub.cached_listing().filter(|listing| choose(&listing.files, tag).is_ok()).ok_or(reason)
        })
        .map_err(failed)?;
    let files = choose(&listing.files, tag).map_err(failed)?;

    let snapshot = hub.cache.join("snapshots").join(&listing.commit);
    for &file in &files {
        let path = snapshot.join(file);
        if !path.exists() {
            let url = format!("{id}/resolve/{}/{file}", listing.commit);
            save(hub.get(&url, "HF_HUB_DOWNLOAD_TIMEOUT").map_err(failed)?, &path)
                .map_err(|error| failed(format!("saving {}: {error}", path.display())))?;
        }
        if file == "config.json" {
            folder::check_config(&path)?;
        }
    }
    let main = hub.cache.join("refs/main");
    if fs::read_to_string(&main).ok().as_ref() != Some(&listing.commit) {
        write_whole(&main, &mut listing.commit.as_bytes()).in_file(&main)?;
    }
    Ok(if files[0].ends_with(".gguf") { snapshot.join(files[0]) } else { snapshot })
}

/// Whether a name is safe as one step of a path and of a URL.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The files to load: one GGUF file, or `config.json` and then the rest of a safetensors model.
fn choose<'a>(files: &'a [String], tag: Option<&str>) -> Result<Vec<&'a str>, String> {
    let files = || files.iter().map(String::as_str).filter(|file| is_plain(file));
    let is_shard = |file: &&str| file.starts_with("model") && file.ends_with(".safetensors");
    if tag.is_none() && files().any(|file| is_shard(&file)) {
        let small = SMALL_FILES.iter().filter_map(|name| files().find(|file| file == name));
        return Ok(small.chain(files().filter(is_shard)).collect());
    }
    let ggufs: Vec<&str> = files().filter(|file| file.ends_with(".gguf")).collect();
    let tag = tag.unwrap_or_default().to_lowercase();
    let has_tag = |file: &&str| {
        let file = file.to_lowercase();
        let rest = file.trim_end_matches(".gguf").strip_suffix(tag.trim_end_matches(".gguf"));
        rest.is_some_and(|rest| {
            tag.is_empty() || rest.is_empty() || rest.ends_with(['-', '.', '_'])
        })
    };
    match ggufs.iter().copied().filter(has_tag).collect::<Vec<_>>() {
        _ if ggufs.is_empty() && tag.is_empty() => Err("it has no safetensors or GGUF file".into()),
        _ if ggufs.is_empty() => Err("it has no GGUF file; leave out the colon and tag".into()),
        one if one.len() == 1 => Ok(one),
        _ => Err(format!("name one of its files after a colon: {}", ggufs.join(", "))),
    }
}

struct Listing {
    commit: String,
    files: Vec<String>,
}

struct Hub<'a> {
    id: &'a str,
    endpoint: String,
    token: Option<String>,
    /// This model's folder in the cache.
    cache: PathBuf,
    agent: ureq::Agent,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_set(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

impl<'a> Hub<'a> {
    fn from_environment(id: &'a str) -> Result<Self, String> {
        let path = |name| variable(name).map(PathBuf::from);
        let caches =
            || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
        let cache = path("HF_HUB_CACHE").or_else(|| Some(home.as_ref()?.join("hub")));
        let token_file = path("HF_TOKEN_PATH").or_else(|| Some(home?.join("token")));
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(token_file?).ok());
        #[allow(deprecated, reason = "aws-lc, which replaces ring, takes minutes to build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("maskloom/", env!("CARGO_PKG_VERSION")))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost);
        Ok(Self {
            id,
            endpoint: variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".to_owned()),
            token: token.filter(|_| !is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            cache: (cache.ok_or("there is no home folder for the cache; set HF_HOME")?)
                .join(format!("models--{}", id.replace('/', "--"))),
            agent: config.build().new_agent(),
        })
    }

    /// `patience` names the variable that holds how many seconds of silence to bear.
    fn get(&self, path: &str, patience: &str) -> Result<Response<ureq::Body>, String> {
        let seconds = variable(patience).and_then(|value| value.parse::<u32>().ok()).unwrap_or(10);
        let patience = Some(Duration::from_secs(seconds.into()));
        let url = format!("{}/{path}", self.endpoint.trim_end_matches('/'));
        let request = self.agent.get(&url).config();
        let mut request = request.timeout_connect(patience).timeout_per_read(patience).build();
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        request.call().map_err(|error| match error {
            ureq::Error::StatusCode(status @ (401 | 403 | 404)) => format!(
                "the hub answered {status}; check the id, and set HF_TOKEN if the model is gated"
            ),
            other => format!("{url}: {other}"),
        })
    }

    fn listing(&self) -> Result<Listing, String> {
        #[derive(Deserialize)]
        struct Info {
            sha: String,
            siblings: Vec<Sibling>,
        }
        #[derive(Deserialize)]
        struct Sibling {
            rfilename: String,
        }
        let mut response = self.get(&format!("api/models/{}", self.id), "HF_HUB_ETAG_TIMEOUT")?;
        let body = response.body_mut().read_to_vec().map_err(|error| error.to_string())?;
        let info = serde_json::from_slice::<Info>(&body).ok().filter(|info| is_plain(&info.sha));
        let info = info.ok_or_else(|| format!("{} did not answer as a hub does", self.endpoint))?;
        let files = info.siblings.into_iter().map(|sibling| sibling.rfilename).collect();
        Ok(Listing { commit: info.sha, files })
    }

    fn cached_listing(&self) -> Option<Listing> {
        let commit = fs::read_to_string(self.cache.join("refs/main")).ok()?.trim().to_owned();
        let entries = fs::read_dir(self.cache.join("snapshots").join(&commit)).ok()?;
        let files = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Some(Listing { commit, files: files.collect() })
    }
}

fn save(response: Response<ureq::Body>, path: &Path) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let size = response.body().content_length().unwrap_or(0);
    let quiet = is_set("HF_HUB_DISABLE_PROGRESS_BARS");
    let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(size) };
    if bar.is_hidden() && !quiet && size > 10_000_000 {
        eprintln!("fetching {name} ({})", indicatif::HumanBytes(size));
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let bar = bar.with_message(name).with_style(style.map_err(io::Error::other)?);
    let result = write_whole(path, &mut bar.wrap_read(response.into_body().into_reader()));
    bar.finish_and_clear();
    result
}

fn write_whole(path: &Path, content: &mut dyn Read) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Made as any other file is, so that the umask decides who can share the cache.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    io::copy(content, &mut file)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(files: &[&str], tag: Option<&str>) -> Result<String, String> {
        let files: Vec<String> = files.iter().map(|&file| file.to_owned()).collect();
        choose(&files, tag).map(|files| files.join(" "))
    }

    #[test]
    fn only_the_needed_files_are_chosen() {
        let files = ["consolidated.safetensors", "model-1.safetensors", "config.json", "README.md"];
        assert_eq!(chosen(&files, None).unwrap(), "config.json model-1.safetensors");
        assert!(chosen(&["model/../../a.safetensors"], None).is_err());
    }

    #[test]
    fn a_tag_picks_one_gguf_file() {
        let files = ["m-Q4_K_M.gguf", "m-f16.gguf", "m-bf16.gguf"];
        assert_eq!(chosen(&files, Some("q4_k_m")).unwrap(), "m-Q4_K_M.gguf");
        assert_eq!(chosen(&files, Some("F16")).unwrap(), "m-f16.gguf");
        assert_eq!(chosen(&files, Some("m-bf16.gguf")).unwrap(), "m-bf16.gguf");
        assert_eq!(chosen(&files[..1], None).unwrap(), "m-Q4_K_M.gguf");
        assert!(chosen(&files, None).unwrap_err().contains("m-Q4_K_M.gguf, m-f16.gguf"));
    }

    #[test]
    fn a_mistyped_path_is_not_sent_to_the_hub() {
        for name in ["", "model", "./missing", "/no/such", "a/b/c", "models/x.gguf", "a/b?c"] {
            assert!(matches!(fetch(name), Err(LoadError::NotFound(_))), "{name}");
        }
    }
}
