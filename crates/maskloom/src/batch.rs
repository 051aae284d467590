//! Masks for a whole batch in one call.

use std::borrow::BorrowMut;

use rayon::prelude::*;

use crate::{MatchError, Matcher};

/// Fewer rows than this are filled sooner than another thread wakes up.
const PARALLEL_FROM: usize = 256;
/// The fewest rows that a thread takes at once.
const CHUNK: usize = 16;

/// Fills row `i` of `rows`, each `row_words` long, with the mask of matcher `i`. The matchers may
/// belong to different grammars. Rows past the last matcher are left alone.
///
/// A large batch runs on rayon: in the caller's pool inside `ThreadPool::install`, and otherwise in
/// the global one.
///
/// # Errors
/// If `rows` or a row is too short. Nothing is written then.
pub fn fill_masks<M>(
    matchers: &mut [M],
    rows: &mut [u32],
    row_words: usize,
) -> Result<(), MatchError>
where
    M: BorrowMut<Matcher> + Send,
{
    let Some(widest) = matchers.iter().map(|matcher| matcher.borrow().mask_words()).max() else {
        return Ok(());
    };
    MatchError::check_room(widest, row_words)?;
    MatchError::check_room(matchers.len().saturating_mul(row_words), rows.len())?;
    let fill = |(matcher, row): (&mut M, &mut [u32])| matcher.borrow_mut().fill_mask(row);
    if matchers.len() < PARALLEL_FROM || rayon::current_num_threads() == 1 {
        return matchers.iter_mut().zip(rows.chunks_mut(row_words)).try_for_each(fill);
    }
    matchers
        .par_iter_mut()
        .zip(rows.par_chunks_mut(row_words))
        .with_min_len(CHUNK)
        .try_for_each(fill)
}
