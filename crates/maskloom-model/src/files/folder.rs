//! A Hugging Face model folder: `config.json`, the tokenizer's files and safetensors.

use std::collections::{BTreeSet, HashMap};
use std::f32::consts::TAU;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use maskloom::Vocabulary;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Parts;
use crate::error::{InFile, LoadError};
use crate::network::{Linear, Name, Network, Shape, Weights};
use crate::prompt::{GuardedTokenizer, Prompter, TemplateSource};

const FAMILIES: [&str; 4] = ["llama", "mistral", "qwen2", "qwen3"];

pub(super) fn load(folder: &Path) -> Result<Parts, LoadError> {
    let shape = shape(&folder.join("config.json"))?;
    let tokenizer_path = folder.join("tokenizer.json");
    let tokenizer = GuardedTokenizer::new(read_json(&tokenizer_path)?).in_file(&tokenizer_path)?;
    let prompter = Prompter::new(tokenizer, template(folder)?).in_file(folder)?;
    let vocabulary = Vocabulary::from_model_dir(folder).in_file(folder)?;
    let vocabulary = vocabulary.with_width(shape.vocabulary).in_file(folder)?;

    let mut tensors = Tensors(HashMap::new());
    for path in shards(folder)? {
        tensors.0.extend(candle_core::safetensors::load(&path, &Device::Cpu).in_file(&path)?);
    }
    let network = Network::load(shape, &mut tensors).in_file(folder)?;
    Ok(Parts { network, prompter, vocabulary })
}

/// Refuses a model that cannot run, so that its weights need not be fetched to learn that.
pub(super) fn check_config(path: &Path) -> Result<(), LoadError> {
    shape(path).map(drop)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, LoadError> {
    serde_json::from_slice(&std::fs::read(path).in_file(path)?).in_file(path)
}

fn shards(folder: &Path) -> Result<BTreeSet<PathBuf>, LoadError> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    let index = folder.join("model.safetensors.index.json");
    if !index.exists() {
        return Ok([folder.join("model.safetensors")].into());
    }
    Ok(read_json::<Index>(&index)?.weight_map.values().map(|file| folder.join(file)).collect())
}

fn template(folder: &Path) -> Result<TemplateSource, LoadError> {
    let path = folder.join("tokenizer_config.json");
    let config: Value = if path.exists() { read_json(&path)? } else { Value::Null };
    let token = |key: &str| {
        config[key].as_str().or(config[key]["content"].as_str()).unwrap_or_default().to_owned()
    };
    let inline = &config["chat_template"];
    let named = || inline.as_array()?.iter().find(|t| t["name"] == "default")?["template"].as_str();
    let jinja = std::fs::read_to_string(folder.join("chat_template.jinja")).ok();
    let jinja = jinja.or_else(|| inline.as_str().or_else(named).map(str::to_owned));
    Ok(TemplateSource { jinja, bos: token("bos_token"), eos: token("eos_token") })
}

#[derive(Deserialize)]
struct Config {
    model_type: String,
    vocab_size: usize,
    max_position_embeddings: usize,
    num_hidden_layers: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    rms_norm_eps: f32,
    hidden_act: Option<String>,
    tie_word_embeddings: Option<bool>,
    sliding_window: Option<usize>,
    use_sliding_window: Option<bool>,
    rope_theta: Option<f32>,
    /// Where transformers 4 puts the scaling.
    rope_scaling: Option<RopeConfig>,
    /// Where transformers 5 puts the scaling and theta.
    rope_parameters: Option<RopeConfig>,
}

#[derive(Default, Deserialize)]
struct RopeConfig {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

fn shape(path: &Path) -> Result<Shape, LoadError> {
    let json: Value = read_json(path)?;
    let family = json["model_type"].as_str().unwrap_or_default();
    if !FAMILIES.contains(&family) {
        let families = FAMILIES.join(", ");
        return Err(format!("model_type {family:?} is not one of {families}")).in_file(path);
    }
    if !json["quantization_config"].is_null() {
        return Err("quantized safetensors are not supported; use a GGUF file").in_file(path);
    }
    Config::deserialize(json).in_file(path)?.shape().in_file(path)
}

impl Config {
    fn shape(self) -> Result<Shape, String> {
        if let Some(activation) = self.hidden_act.filter(|name| name != "silu") {
            return Err(format!("hidden_act {activation:?} is not supported, only silu"));
        }
        let heads = self.num_attention_heads;
        let head_size = self.head_dim.unwrap_or(self.hidden_size / heads.max(1));
        let rope = self.rope_parameters.or(self.rope_scaling).unwrap_or_default();
        let theta = rope.rope_theta.or(self.rope_theta).unwrap_or(10_000.0);
        // Qwen's window covers only some layers. Within its length it changes nothing.
        let partial_window = self.sliding_window.filter(|_| self.use_sliding_window == Some(true));
        Ok(Shape {
            vocabulary: self.vocab_size,
            context: self.max_position_embeddings.min(partial_window.unwrap_or(usize::MAX)),
            layers: self.num_hidden_layers,
            hidden: self.hidden_size,
            feed: self.intermediate_size,
            heads,
            key_heads: self.num_key_value_heads.unwrap_or(heads),
            head_size,
            epsilon: self.rms_norm_eps,
            tied: self.tie_word_embeddings.unwrap_or(false),
            window: self.sliding_window.filter(|_| self.model_type == "mistral"),
            frequencies: rope.scale(Shape::base_frequencies(head_size, theta))?,
            interleaved: false,
        })
    }
}

impl RopeConfig {
    fn scale(&self, frequencies: Vec<f32>) -> Result<Vec<f32>, String> {
        let factor = self.factor.unwrap_or(1.0);
        let (low, high) =
            (self.low_freq_factor.unwrap_or(1.0), self.high_freq_factor.unwrap_or(4.0));
        let trained = self.original_max_position_embeddings.unwrap_or(8192.0);
        // The share of a frequency that escapes division by the factor.
        let kept: &dyn Fn(f32) -> f32 = match self.rope_type.as_deref().or(self.r#type.as_deref()) {
            None | Some("default") => &|_| 1.0,
            Some("linear") => &|_| 0.0,
            Some("llama3") => &|f| ((trained * f / TAU - low) / (high - low)).clamp(0.0, 1.0),
            Some(other) => {
                return Err(format!("rope scaling {other:?} is not supported; remove it"));
            }
        };
        Ok(frequencies.into_iter().map(|f| f * (kept(f) + (1.0 - kept(f)) / factor)).collect())
    }
}

/// Gives each tensor away, so that the checkpoint and the network are never both whole in memory.
struct Tensors(HashMap<String, Tensor>);

impl Weights for Tensors {
    fn matrix(&mut self, name: &Name) -> candle_core::Result<Option<Linear>> {
        self.0.remove(&name.hub).map(|tensor| Linear::dense(&tensor)).transpose()
    }

    fn vector(&mut self, name: &Name) -> candle_core::Result<Option<Vec<f32>>> {
        self.0.remove(&name.hub).map(|tensor| tensor.to_dtype(DType::F32)?.to_vec1()).transpose()
    }
}
