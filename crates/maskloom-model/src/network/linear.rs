//! A weight matrix, kept in the form that is fastest for its type.

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Result, Tensor, bail};

use super::blocks;
use super::panels::Panels;

pub(crate) struct Linear {
    dims: (usize, usize),
    matrix: Box<dyn Matrix>,
}

/// One form of storage. It has at least one row and one column.
pub(super) trait Matrix: Send + Sync {
    /// For each of the one or more inputs in `x`, its product with every row.
    fn multiply(&self, x: &[f32]) -> Result<Vec<f32>>;
    fn row(&self, row: usize) -> Result<Vec<f32>>;
}

impl Linear {
    pub(crate) fn dense(weight: &Tensor) -> Result<Self> {
        let dims = weight.dims2()?;
        let matrix: Box<dyn Matrix> = match weight.dtype() {
            _ if weight.elem_count() == 0 => bail!("a weight is empty"),
            // candle has no CPU product for it, and widening would double what each token reads.
            DType::BF16 => Box::new(Panels::pack(&weight.flatten_all()?.to_vec1()?, dims.1)),
            DType::F16 | DType::F32 | DType::F64 => Box::new(weight.to_dtype(DType::F32)?),
            other => bail!("{other:?} weights are not supported; use bf16 or GGUF"),
        };
        Ok(Self { dims, matrix })
    }

    pub(crate) fn quantized(weight: &QTensor) -> Result<Self> {
        let widened = || weight.dequantize(&Device::Cpu);
        match weight.dtype() {
            GgmlDType::BF16 => Self::dense(&widened()?.to_dtype(DType::BF16)?),
            GgmlDType::F16 | GgmlDType::F32 => Self::dense(&widened()?),
            _ => Ok(Self { dims: weight.shape().dims2()?, matrix: blocks::matrix(weight)? }),
        }
    }

    /// The numbers of outputs and of inputs.
    pub(super) fn dims(&self) -> (usize, usize) {
        self.dims
    }

    pub(super) fn apply(&self, x: &[f32]) -> Result<Vec<f32>> {
        if x.is_empty() { Ok(Vec::new()) } else { self.matrix.multiply(x) }
    }

    /// The given rows of the matrix, one after another.
    pub(super) fn rows(&self, ids: &[u32]) -> Result<Vec<f32>> {
        let row = |&id: &u32| match id as usize {
            row if row < self.dims.0 => self.matrix.row(row),
            _ => bail!("token {id} is outside the model's {} tokens", self.dims.0),
        };
        Ok(ids.iter().map(row).collect::<Result<Vec<_>>>()?.concat())
    }
}

impl Matrix for Tensor {
    fn multiply(&self, x: &[f32]) -> Result<Vec<f32>> {
        let columns = self.dim(1)?;
        let x = Tensor::from_slice(x, (x.len() / columns, columns), &Device::Cpu)?;
        x.matmul(&self.t()?)?.flatten_all()?.to_vec1()
    }

    fn row(&self, row: usize) -> Result<Vec<f32>> {
        self.get(row)?.to_vec1()
    }
}

/// Gathers each input's products from `sums`, where every `width` rows hold theirs for all inputs
/// together, so that one task could own them.
pub(super) fn by_input(sums: &[f32], width: usize, rows: usize) -> Vec<f32> {
    let inputs = sums.len() / rows.next_multiple_of(width);
    let mut products = Vec::with_capacity(inputs * rows + width);
    for input in 0..inputs {
        sums.chunks_exact(width).skip(input).step_by(inputs).for_each(|s| products.extend(s));
        products.truncate((input + 1) * rows);
    }
    products
}
