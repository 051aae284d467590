//! What the operator sets. Every field has the name that it has in the TOML file.

use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroUsize;
use std::path::Path;

use maskloom::{Options, Reading, Whitespace};
use serde::Deserialize;

use crate::StartError;

/// The whole server's settings.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The address to listen on. Any but a loopback address needs `api_key`.
    pub host: IpAddr,
    /// The port to listen on; zero takes a free one.
    pub port: u16,
    /// What clients must send as a bearer token or in `x-api-key`.
    pub api_key: Option<String>,
    /// The largest request body.
    pub max_body_bytes: NonZeroUsize,
    /// Answers that may be running or waiting, over all models.
    pub max_queue: NonZeroUsize,
    /// Answers that one model writes at once.
    pub max_batch: NonZeroUsize,
    /// How long running requests get to finish once the server is told to stop.
    pub drain_seconds: u32,
    /// The id of the model that answers for any name that no model has.
    pub fallback: Option<String>,
    /// The models to serve.
    pub models: Vec<ModelConfig>,
}

/// One model's settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    /// A hub id, a model folder or a GGUF file.
    pub source: String,
    /// The name that clients use, if not `source`.
    pub id: Option<String>,
    /// Which kinds of `response_format` it accepts.
    pub modes: Modes,
    /// Treats every schema as strict, whatever the client sends.
    pub always_strict: bool,
    /// How `/v1/chat/completions` reads schemas.
    pub reading: SchemaReading,
    /// The white space in its JSON.
    pub whitespace: Spacing,
    /// Lowers the model's context.
    pub context: Option<NonZeroUsize>,
    /// The token limit of a request that gives none.
    pub default_max_tokens: NonZeroUsize,
}

/// Which kinds of `response_format` a model accepts.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Modes {
    /// `json_schema` and `json_object`.
    Both,
    /// Only `json_object`.
    JsonObject,
    /// Neither.
    #[serde(alias = "neither")]
    None,
}

/// How a model reads schemas.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum SchemaReading {
    /// Every keyword counts.
    AsSent,
    /// Only the keywords that some hosted models read.
    Subset,
}

/// The white space in a model's JSON.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Spacing {
    /// One space after each comma and colon.
    Spaced,
    /// None.
    Compact,
    /// As the model likes, indentation included.
    Flexible,
}

const fn count(value: usize) -> NonZeroUsize {
    NonZeroUsize::new(value).expect("defaults are above zero")
}

impl Default for Config {
    fn default() -> Self {
        Self {
            host: Ipv4Addr::LOCALHOST.into(),
            port: 8000,
            api_key: None,
            max_body_bytes: count(1 << 20),
            max_queue: count(64),
            max_batch: count(32),
            drain_seconds: 120,
            fallback: None,
            models: Vec::new(),
        }
    }
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            source: String::new(),
            id: None,
            modes: Modes::Both,
            always_strict: false,
            reading: SchemaReading::AsSent,
            whitespace: Spacing::Spaced,
            context: None,
            default_max_tokens: count(2048),
        }
    }
}

impl Config {
    /// Serves one model, which answers whatever model a request names.
    pub fn single(source: &str) -> Self {
        let model = ModelConfig { source: source.to_owned(), ..ModelConfig::default() };
        Self { fallback: Some(source.to_owned()), models: vec![model], ..Self::default() }
    }

    /// Reads a TOML file. A source that is a relative path is looked for beside the file first.
    pub fn from_file(path: &Path) -> Result<Self, StartError> {
        let unreadable = |reason| StartError::Config(format!("{}: {reason}", path.display()));
        let text = std::fs::read_to_string(path).map_err(|error| unreadable(error.to_string()))?;
        // The parser's own display quotes the line, which may hold the key.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            unreadable(format!("line {}: {}", before.matches('\n').count() + 1, error.message()))
        })?;
        for model in config.models.iter_mut().filter(|model| !model.source.is_empty()) {
            let beside = path.with_file_name(&model.source);
            if let Some(beside) = beside.to_str().filter(|_| beside.exists()) {
                let written = std::mem::replace(&mut model.source, beside.to_owned());
                model.id.get_or_insert(written);
            }
        }
        Ok(config)
    }

    pub(crate) fn check(&self) -> Result<(), StartError> {
        let refuse = |reason: String| Err(StartError::Config(reason));
        if self.api_key.as_ref().is_some_and(|key| key.trim().is_empty()) {
            return refuse("the API key is empty; set one or leave it out".into());
        }
        if self.api_key.is_none() && !self.host.is_loopback() {
            let host = self.host;
            return refuse(format!("listening on {host} needs an API key; set MASKLOOM_API_KEY"));
        }
        if self.models.is_empty() || self.models.iter().any(|model| model.source.is_empty()) {
            return refuse("give at least one [[models]] table, each with a `source`".into());
        }
        let ids: Vec<&str> = self.models.iter().map(ModelConfig::id).collect();
        if let Some((_, id)) = ids.iter().enumerate().find(|&(at, id)| ids[..at].contains(id)) {
            return refuse(format!("two models have the id {id:?}; give each its own `id`"));
        }
        match self.fallback.as_deref() {
            Some(id) if !ids.contains(&id) => refuse(format!("`fallback` names no model: {id:?}")),
            _ => Ok(()),
        }
    }
}

impl ModelConfig {
    pub(crate) fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.source)
    }

    pub(crate) fn options(&self, strict: bool, subset_applies: bool) -> Options {
        let subset = subset_applies && self.reading == SchemaReading::Subset;
        Options {
            strict: strict || self.always_strict,
            reading: if subset { Reading::Subset } else { Reading::AsSent },
            whitespace: match self.whitespace {
                Spacing::Spaced => Whitespace::Spaced,
                Spacing::Compact => Whitespace::Compact,
                Spacing::Flexible => Whitespace::Flexible,
            },
            ..maskloom_model::default_options()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(toml: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("serve.toml");
        std::fs::write(&path, toml).unwrap();
        let checked = Config::from_file(&path).and_then(|config| config.check());
        checked.map_or_else(|error| error.to_string(), |()| "accepted".to_owned())
    }

    #[test]
    fn unsafe_or_mistaken_settings_are_refused() {
        for (settings, expected) in [
            ("", "accepted"),
            ("host = '::1'", "accepted"),
            ("host = '0.0.0.0'\napi_key = 'k'", "accepted"),
            ("host = '0.0.0.0'", "needs an API key"),
            ("host = '::'\napi_key = ' '", "the API key is empty"),
            ("\nmax_queue = 0", "line 2"),
            ("prot = 1", "unknown field `prot`"),
            ("fallback = 'b'", "names no model"),
            ("[[models]]\nsource = 'a'", "two models"),
            ("[[models]]\nid = 'b'", "each with a `source`"),
        ] {
            let verdict = verdict(&format!("{settings}\n[[models]]\nsource = 'a'"));
            assert!(verdict.contains(expected), "{settings}: {verdict}");
        }
    }

    #[test]
    fn a_syntax_error_does_not_show_the_key() {
        let verdict = verdict("api_key = 'hunter2");
        assert!(verdict.contains("line 1") && !verdict.contains("hunter2"), "{verdict}");
    }
}
