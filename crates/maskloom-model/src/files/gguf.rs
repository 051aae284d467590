//! A GGUF file, which holds the weights, the tokenizer and the chat template together.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::{Context, Device, Result, bail};
use maskloom::Vocabulary;

use super::{Parts, gguf_tokenizer};
use crate::error::{InFile, LoadError};
use crate::network::{Linear, Name, Network, Shape, Weights};
use crate::prompt::{GuardedTokenizer, Prompter, TemplateSource};

/// Mistral's files call themselves `llama`.
const FAMILIES: [&str; 3] = ["llama", "qwen2", "qwen3"];
/// A file often names only one of the tokens that end a turn.
const END_NAMES: [&str; 5] =
    ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"];

pub(super) fn load(path: &Path) -> std::result::Result<Parts, LoadError> {
    let mut reader = BufReader::new(File::open(path).in_file(path)?);
    let content = Content::read(&mut reader)
        .map_err(|error| format!("not a GGUF file that candle can read ({error})"))
        .in_file(path)?;
    let mut file = Gguf { content, reader };
    let shape = file.shape().in_file(path)?;
    let tokens = gguf_tokenizer::tokens(&file).in_file(path)?;
    let tokenizer = gguf_tokenizer::build(&file, &tokens).in_file(path)?;

    let id = |kind: &str| file.size(&format!("tokenizer.ggml.{kind}_token_id")).map(|id| id as u32);
    let named = (0..).zip(&tokens).filter(|(_, name)| END_NAMES.contains(&name.as_str()));
    let mut ends: Vec<u32> =
        ["eos", "eot", "eom"].into_iter().filter_map(id).chain(named.map(|(id, _)| id)).collect();
    ends.sort_unstable();
    ends.dedup();
    let text = serde_json::to_string(&tokenizer).in_file(path)?;
    let vocabulary = Vocabulary::from_json(&text, &ends).in_file(path)?;
    let vocabulary = vocabulary.with_width(shape.vocabulary).in_file(path)?;

    let spelled = |kind| {
        id(kind).and_then(|id| Some((*tokens.get(id as usize)?).clone())).unwrap_or_default()
    };
    let jinja = file.text("tokenizer.chat_template").map(str::to_owned);
    let template = TemplateSource { jinja, bos: spelled("bos"), eos: spelled("eos") };
    let tokenizer = GuardedTokenizer::new(tokenizer).in_file(path)?;
    let prompter = Prompter::new(tokenizer, template).in_file(path)?;
    let network = Network::load(shape, &mut file).in_file(path)?;
    Ok(Parts { network, prompter, vocabulary })
}

pub(super) struct Gguf {
    content: Content,
    reader: BufReader<File>,
}

impl Gguf {
    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.content.metadata.get(key)
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        Some(self.get(key)?.to_string().ok()?)
    }

    fn size(&self, key: &str) -> Option<usize> {
        let value = self.get(key)?;
        value.to_u64().ok().or_else(|| value.to_i32().ok()?.try_into().ok())?.try_into().ok()
    }

    fn tensor(&mut self, name: &str) -> Result<Option<QTensor>> {
        let present = self.content.tensor_infos.contains_key(name);
        present.then(|| self.content.tensor(&mut self.reader, name, &Device::Cpu)).transpose()
    }

    fn values(&mut self, name: &str) -> Result<Option<Vec<f32>>> {
        self.tensor(name)?.map(|tensor| tensor.dequantize(&Device::Cpu)?.to_vec1()).transpose()
    }

    fn shape(&mut self) -> Result<Shape> {
        let divisors = self.values("rope_freqs.weight")?.unwrap_or_default();
        let family = self.text("general.architecture").unwrap_or_default();
        if !FAMILIES.contains(&family) {
            bail!("the architecture {family:?} is not one of {}", FAMILIES.join(", "));
        }
        let optional = |key: &str| self.size(&format!("{family}.{key}"));
        let size = |key: &str| optional(key).with_context(|| format!("{family}.{key} is missing"));
        let real = |key: &str| self.get(&format!("{family}.{key}"))?.to_f32().ok();
        if optional("expert_count").unwrap_or(0) > 0 || self.size("split.count").unwrap_or(0) > 1 {
            bail!("mixtures of experts and files split in parts are not supported");
        }
        let factor = match self.text(&format!("{family}.rope.scaling.type")) {
            None | Some("none") => 1.0,
            Some("linear") => real("rope.scaling.factor").unwrap_or(1.0),
            Some(other) => bail!("rope scaling {other:?} is not supported"),
        };

        let (hidden, heads) = (size("embedding_length")?, size("attention.head_count")?);
        let head_size = optional("attention.key_length").unwrap_or(hidden / heads.max(1));
        let theta = real("rope.freq_base").unwrap_or(10_000.0);
        let mut frequencies = Shape::base_frequencies(head_size, theta);
        for (pair, frequency) in frequencies.iter_mut().enumerate() {
            *frequency /= factor * divisors.get(pair).unwrap_or(&1.0);
        }
        let tensors = &self.content.tensor_infos;
        let embedding = tensors.get("token_embd.weight").context("the embedding is missing")?;
        Ok(Shape {
            vocabulary: embedding.shape.dims2()?.0,
            context: size("context_length")?,
            layers: size("block_count")?,
            hidden,
            feed: size("feed_forward_length")?,
            heads,
            key_heads: optional("attention.head_count_kv").unwrap_or(heads),
            head_size,
            epsilon: real("attention.layer_norm_rms_epsilon").unwrap_or(1e-5),
            tied: !tensors.contains_key("output.weight"),
            window: None,
            frequencies,
            interleaved: family == "llama",
        })
    }
}

impl Weights for Gguf {
    fn matrix(&mut self, name: &Name) -> Result<Option<Linear>> {
        self.tensor(&name.gguf)?.map(|tensor| Linear::quantized(&tensor)).transpose()
    }

    fn vector(&mut self, name: &Name) -> Result<Option<Vec<f32>>> {
        self.values(&name.gguf)
    }
}
