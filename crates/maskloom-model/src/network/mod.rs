//! The transformer decoder of the Llama, Mistral and Qwen families.
//!
//! They differ only in their [`Shape`] and in which optional weights they have. Activations are
//! `f32` rows, one for each token, and the tokens of all sequences in a batch share each pass.

mod attention;
mod blocks;
mod linear;
mod panels;
mod rope;
mod shape;

use candle_core::{Result, bail};

pub(crate) use attention::Cache;
pub(crate) use linear::Linear;
pub(crate) use shape::Shape;

use rope::Rope;

/// A weight's name in a Hugging Face checkpoint and in a GGUF file.
pub(crate) struct Name {
    pub(crate) hub: String,
    pub(crate) gguf: String,
}

/// A checkpoint. Each method gives `None` for a weight that it lacks.
pub(crate) trait Weights {
    fn matrix(&mut self, name: &Name) -> Result<Option<Linear>>;
    fn vector(&mut self, name: &Name) -> Result<Option<Vec<f32>>>;
}

/// One sequence's share of a pass.
pub(crate) struct Input<'a> {
    /// The tokens that follow those in the cache; at least one.
    pub(crate) tokens: &'a [u32],
    pub(crate) cache: &'a mut Cache,
    pub(crate) wants_logits: bool,
}

pub(crate) struct Network {
    shape: Shape,
    embedding: Linear,
    layers: Vec<Layer>,
    norm: Norm,
    /// Absent where the embedding serves as the output too.
    head: Option<Linear>,
}

struct Layer {
    attention_norm: Norm,
    query: Projection,
    key: Projection,
    value: Projection,
    query_norm: Option<Norm>,
    key_norm: Option<Norm>,
    output: Projection,
    feed_norm: Norm,
    gate: Projection,
    up: Projection,
    down: Projection,
}

impl Network {
    pub(crate) fn load(shape: Shape, weights: &mut dyn Weights) -> Result<Self> {
        shape.check()?;
        let Shape { hidden, vocabulary, .. } = shape;
        let mut scope = Scope { weights, shape: &shape, hub: String::new(), gguf: String::new() };
        let embedding = scope.matrix(["model.embed_tokens", "token_embd"], vocabulary, hidden)?;
        let norm = scope.norm(["model.norm", "output_norm"], hidden)?;
        let head = match shape.tied {
            true => None,
            false => Some(scope.matrix(["lm_head", "output"], vocabulary, hidden)?),
        };
        let mut layers = Vec::new();
        for index in 0..shape.layers {
            (scope.hub, scope.gguf) = (format!("model.layers.{index}."), format!("blk.{index}."));
            layers.push(scope.layer()?);
        }
        Ok(Self { shape, embedding, layers, norm, head })
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Adds each input to its cache, and returns a row of logits for each that wants one.
    pub(crate) fn forward(&self, inputs: &mut [Input]) -> Result<Vec<f32>> {
        if inputs.is_empty() {
            return Ok(Vec::new());
        }
        // From inside the pool, handing work to the other threads costs no wake-up of this one.
        candle_core::utils::with_threadpool(|| {
            let tokens: Vec<u32> = inputs.iter().flat_map(|input| input.tokens).copied().collect();
            let positions = inputs.iter().flat_map(|i| (i.cache.len()..).take(i.tokens.len()));
            let rope = Rope::at(&self.shape, positions);
            let mut x = self.embedding.rows(&tokens)?;
            for (index, layer) in self.layers.iter().enumerate() {
                self.attend(index, layer, &mut x, &rope, inputs)?;
                layer.feed_forward(&mut x)?;
            }
            let (mut last, mut end) = (Vec::new(), 0);
            for input in inputs {
                input.cache.commit(input.tokens.len());
                end += input.tokens.len() * self.shape.hidden;
                if input.wants_logits {
                    last.extend_from_slice(&x[end - self.shape.hidden..end]);
                }
            }
            self.head.as_ref().unwrap_or(&self.embedding).apply(&self.norm.apply(&last))
        })
    }

    fn attend(
        &self,
        index: usize,
        layer: &Layer,
        x: &mut [f32],
        rope: &Rope,
        inputs: &mut [Input],
    ) -> Result<()> {
        let normed = layer.attention_norm.apply(x);
        let turned = |projection: &Projection, norm: &Option<Norm>| -> Result<Vec<f32>> {
            let mut heads = projection.apply(&normed)?;
            if let Some(norm) = norm {
                heads = norm.apply(&heads);
            }
            rope.turn(&mut heads);
            Ok(heads)
        };
        let queries = turned(&layer.query, &layer.query_norm)?;
        let keys = turned(&layer.key, &layer.key_norm)?;
        let values = layer.value.apply(&normed)?;
        let mixed = attention::attend(&self.shape, index, inputs, &queries, &keys, &values);
        add(x, &layer.output.apply(&mixed)?);
        Ok(())
    }
}

impl Layer {
    fn feed_forward(&self, x: &mut [f32]) -> Result<()> {
        let normed = self.feed_norm.apply(x);
        let mut gated = self.gate.apply(&normed)?;
        for (gate, up) in gated.iter_mut().zip(self.up.apply(&normed)?) {
            *gate *= up / (1.0 + (-*gate).exp());
        }
        add(x, &self.down.apply(&gated)?);
        Ok(())
    }
}

fn add(sum: &mut [f32], term: &[f32]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += term);
}

struct Projection {
    weight: Linear,
    bias: Option<Vec<f32>>,
}

impl Projection {
    fn apply(&self, x: &[f32]) -> Result<Vec<f32>> {
        let mut y = self.weight.apply(x)?;
        if let Some(bias) = &self.bias {
            y.chunks_exact_mut(bias.len()).for_each(|row| add(row, bias));
        }
        Ok(y)
    }
}

/// Root-mean-square normalisation of each run of `scale.len()` values.
struct Norm {
    scale: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn apply(&self, x: &[f32]) -> Vec<f32> {
        let mut y = Vec::with_capacity(x.len());
        for row in x.chunks_exact(self.scale.len()) {
            let mean = row.iter().map(|value| value * value).sum::<f32>() / row.len() as f32;
            let factor = (mean + self.epsilon).sqrt().recip();
            y.extend(row.iter().zip(&self.scale).map(|(value, scale)| value * factor * scale));
        }
        y
    }
}

/// Reads the weights under one prefix and checks their sizes, so that a pass cannot go astray.
struct Scope<'a> {
    weights: &'a mut dyn Weights,
    shape: &'a Shape,
    hub: String,
    gguf: String,
}

impl Scope<'_> {
    fn layer(&mut self) -> Result<Layer> {
        let Shape { hidden, feed, head_size, heads, key_heads, .. } = *self.shape;
        let (queries, keys) = (heads * head_size, key_heads * head_size);
        Ok(Layer {
            attention_norm: self.norm(["input_layernorm", "attn_norm"], hidden)?,
            query: self.projection(["self_attn.q_proj", "attn_q"], queries, hidden)?,
            key: self.projection(["self_attn.k_proj", "attn_k"], keys, hidden)?,
            value: self.projection(["self_attn.v_proj", "attn_v"], keys, hidden)?,
            query_norm: self.optional_norm(["self_attn.q_norm", "attn_q_norm"], head_size)?,
            key_norm: self.optional_norm(["self_attn.k_norm", "attn_k_norm"], head_size)?,
            output: self.projection(["self_attn.o_proj", "attn_output"], hidden, queries)?,
            feed_norm: self.norm(["post_attention_layernorm", "ffn_norm"], hidden)?,
            gate: self.projection(["mlp.gate_proj", "ffn_gate"], feed, hidden)?,
            up: self.projection(["mlp.up_proj", "ffn_up"], feed, hidden)?,
            down: self.projection(["mlp.down_proj", "ffn_down"], hidden, feed)?,
        })
    }

    fn name(&self, [hub, gguf]: [&str; 2], kind: &str) -> Name {
        Name {
            hub: format!("{}{hub}.{kind}", self.hub),
            gguf: format!("{}{gguf}.{kind}", self.gguf),
        }
    }

    fn matrix(&mut self, names: [&str; 2], outputs: usize, inputs: usize) -> Result<Linear> {
        let name = self.name(names, "weight");
        match self.weights.matrix(&name)? {
            Some(matrix) if matrix.dims() == (outputs, inputs) => Ok(matrix),
            Some(matrix) => bail!("{} is {:?}, not ({outputs}, {inputs})", name.hub, matrix.dims()),
            None => bail!("the weight {} is missing", name.hub),
        }
    }

    fn vector(&mut self, name: &Name, len: usize) -> Result<Option<Vec<f32>>> {
        match self.weights.vector(name)? {
            Some(vector) if vector.len() != len => bail!("{} does not have {len} values", name.hub),
            vector => Ok(vector),
        }
    }

    fn projection(&mut self, names: [&str; 2], rows: usize, columns: usize) -> Result<Projection> {
        let weight = self.matrix(names, rows, columns)?;
        Ok(Projection { weight, bias: self.vector(&self.name(names, "bias"), rows)? })
    }

    fn optional_norm(&mut self, names: [&str; 2], len: usize) -> Result<Option<Norm>> {
        let scale = self.vector(&self.name(names, "weight"), len)?;
        Ok(scale.map(|scale| Norm { scale, epsilon: self.shape.epsilon }))
    }

    fn norm(&mut self, names: [&str; 2], len: usize) -> Result<Norm> {
        match self.optional_norm(names, len)? {
            Some(norm) => Ok(norm),
            None => bail!("the weight {} is missing", self.name(names, "weight").hub),
        }
    }
}
