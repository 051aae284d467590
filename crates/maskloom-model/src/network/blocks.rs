//! Products with a quantized matrix, by candle's kernels on rayon's threads.
//!
//! candle's own product waits at a spinning barrier, and runs many times slower as soon as another
//! process wants one of the cores.
//!
//! Invariant: each output is one dot product, whatever else is in the batch.

use candle_core::quantized::k_quants::{self as k, GgmlType};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Result, bail};
use rayon::prelude::*;

use super::linear::{Matrix, by_input};

/// Rows in one task of the thread pool. They stay in the cache while the inputs go by.
const ROWS_PER_TASK: usize = 32;

struct Blocks<T> {
    columns: usize,
    blocks: Vec<T>,
}

pub(super) fn matrix(weight: &QTensor) -> Result<Box<dyn Matrix>> {
    match weight.dtype() {
        GgmlDType::Q4_0 => copy::<k::BlockQ4_0>(weight),
        GgmlDType::Q8_0 => copy::<k::BlockQ8_0>(weight),
        GgmlDType::Q2K => copy::<k::BlockQ2K>(weight),
        GgmlDType::Q3K => copy::<k::BlockQ3K>(weight),
        GgmlDType::Q4K => copy::<k::BlockQ4K>(weight),
        GgmlDType::Q5K => copy::<k::BlockQ5K>(weight),
        GgmlDType::Q6K => copy::<k::BlockQ6K>(weight),
        // candle has no vector kernel for these, and eight bits hold them almost exactly.
        GgmlDType::Q4_1 | GgmlDType::Q5_0 | GgmlDType::Q5_1 => {
            matrix(&QTensor::quantize(&weight.dequantize(&Device::Cpu)?, GgmlDType::Q8_0)?)
        }
        other => bail!("{other:?} weights are not supported; use Q8_0 or a K-quantization"),
    }
}

#[allow(unsafe_code)]
fn copy<T: GgmlType + 'static>(weight: &QTensor) -> Result<Box<dyn Matrix>> {
    // SAFETY: `bytes` is as long as a `T`, and every block type above is a `repr(C)` struct of
    // integers and floats, for which any bytes are a valid value.
    let block = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() };
    let blocks = weight.data()?.chunks_exact(size_of::<T>()).map(block).collect();
    Ok(Box::new(Blocks { columns: weight.shape().dims2()?.1, blocks }))
}

impl<T: GgmlType> Matrix for Blocks<T> {
    fn multiply(&self, x: &[f32]) -> Result<Vec<f32>> {
        let (columns, per_row) = (self.columns, self.columns / T::BLCK_SIZE);
        let (rows, count) = (self.blocks.len() / per_row, x.len() / columns);
        let mut inputs = vec![T::VecDotType::zeros(); count * per_row];
        T::VecDotType::from_float(x, &mut inputs);

        let mut sums = vec![0.0; rows.next_multiple_of(ROWS_PER_TASK) * count];
        let pieces = sums.par_chunks_mut(count * ROWS_PER_TASK);
        pieces.zip(self.blocks.par_chunks(ROWS_PER_TASK * per_row)).for_each(|(sums, weights)| {
            for (sums, input) in sums.chunks_mut(ROWS_PER_TASK).zip(inputs.chunks(per_row)) {
                for (sum, row) in sums.iter_mut().zip(weights.chunks(per_row)) {
                    *sum = T::vec_dot(columns, row, input);
                }
            }
        });
        Ok(by_input(&sums, ROWS_PER_TASK, rows))
    }

    fn row(&self, row: usize) -> Result<Vec<f32>> {
        let per_row = self.columns / T::BLCK_SIZE;
        let mut values = vec![0.0; self.columns];
        T::to_float(&self.blocks[row * per_row..][..per_row], &mut values);
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Tensor;

    use super::*;

    #[test]
    fn every_type_agrees_with_its_dequantized_matrix() -> Result<()> {
        use GgmlDType::*;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = |rows| {
            let values = (0..rows * 512).map(|_| rng.f32() - 0.5).collect();
            Tensor::from_vec::<_, f32>(values, (rows, 512), &Device::Cpu)
        };
        let (weights, x) = (random(37)?, random(3)?);
        let gap = |a: Vec<f32>, b: Tensor| -> Result<f32> {
            (Tensor::from_vec(a, b.shape(), &Device::Cpu)? - b)?.abs()?.max_all()?.to_scalar()
        };
        for kind in [Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2K, Q3K, Q4K, Q5K, Q6K] {
            let quantized = QTensor::quantize(&weights, kind)?;
            let (ours, dense) = (matrix(&quantized)?, quantized.dequantize(&Device::Cpu)?);
            // The products spread by about 2; rounding the inputs to eight bits moves them little.
            let products = ours.multiply(&x.flatten_all()?.to_vec1()?)?;
            assert!(gap(products, x.matmul(&dense.t()?)?)? < 0.05, "{kind:?}");
            assert!(gap(ours.row(36)?, dense.get(36)?)? < 0.005, "{kind:?}");
        }
        Ok(())
    }
}
