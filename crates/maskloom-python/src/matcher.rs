//! `maskloom.Matcher`, and the functions on batches of masks.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{Array, Element, Kind, LOGITS, MASKS_IN, MASKS_OUT};
use crate::errors::OrRaise;

#[pyclass(module = "maskloom")]
pub(crate) struct Matcher(pub(crate) maskloom::Matcher);

impl Matcher {
    /// Borrows rows that Rust will take as one flat slice, so their length must be exact.
    fn exact_rows<'py>(&self, masks: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
        let masks = Array::borrow(masks, &MASKS_OUT)?;
        if masks.columns() != self.mask_words() {
            return Err(PyValueError::new_err(format!(
                "`masks` has {} words in a row, and this call needs exactly {}; \
                 make it with `Vocabulary.new_masks`",
                masks.columns(),
                self.mask_words()
            )));
        }
        Ok(masks)
    }
}

#[pymethods]
impl Matcher {
    fn mask_words(&self) -> usize {
        self.0.mask_words()
    }

    #[pyo3(signature = (masks, row=0))]
    fn fill_mask(&mut self, masks: &Bound<'_, PyAny>, row: u32) -> PyResult<()> {
        let (mut masks, row) = (Array::borrow(masks, &MASKS_OUT)?, row as usize);
        self.0.fill_mask(masks.words_mut(row..row + 1)?).or_raise()
    }

    #[pyo3(signature = (masks, row=0))]
    fn fill_mask_slowly(&mut self, masks: &Bound<'_, PyAny>, row: u32) -> PyResult<()> {
        let (py, mut masks, row) = (masks.py(), Array::borrow(masks, &MASKS_OUT)?, row as usize);
        let words = masks.words_mut(row..row + 1)?;
        py.detach(|| self.0.fill_mask_slowly(words)).or_raise()
    }

    fn accept(&mut self, token: u32) -> PyResult<()> {
        self.0.accept(token).or_raise()
    }

    fn allows(&mut self, token: u32) -> bool {
        self.0.allows(token)
    }

    fn is_complete(&self) -> bool {
        self.0.is_complete()
    }

    fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    fn tokens(&self) -> &[u32] {
        self.0.tokens()
    }

    fn rollback(&mut self, n: usize) -> PyResult<()> {
        self.0.rollback(n).or_raise()
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn check_draft(&mut self, draft: Vec<u32>) -> usize {
        self.0.check_draft(&draft)
    }

    fn fill_draft_masks(&mut self, draft: Vec<u32>, masks: &Bound<'_, PyAny>) -> PyResult<usize> {
        let (py, mut masks) = (masks.py(), self.exact_rows(masks)?);
        let rows = masks.words_mut(0..draft.len() + 1)?;
        py.detach(|| self.0.fill_draft_masks(&draft, rows)).or_raise()
    }

    fn fill_tree_masks(
        &mut self,
        tokens: Vec<u32>,
        parents: Vec<Option<usize>>,
        masks: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (py, mut masks) = (masks.py(), self.exact_rows(masks)?);
        let rows = masks.words_mut(0..tokens.len() + 1)?;
        py.detach(|| self.0.fill_tree_masks(&tokens, &parents, rows)).or_raise()
    }

    fn set_budget(&mut self, py: Python<'_>, tokens_left: usize) -> PyResult<()> {
        py.detach(|| self.0.set_budget(tokens_left)).or_raise()
    }

    fn budget_shaped(&self) -> bool {
        self.0.budget_shaped()
    }

    fn set_thinking_budget(&mut self, tokens: usize) {
        self.0.set_thinking_budget(tokens);
    }

    fn forced_bytes(&mut self) -> Vec<u8> {
        self.0.forced_bytes()
    }

    fn forced_tokens(&mut self, py: Python<'_>) -> Vec<u32> {
        py.detach(|| self.0.forced_tokens())
    }

    fn expected(&mut self) -> String {
        self.0.expected()
    }

    fn check_bytes(&mut self, py: Python<'_>, text: &[u8]) -> usize {
        py.detach(|| self.0.check_bytes(text))
    }

    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn __copy__(&self) -> Self {
        self.clone()
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        self.clone()
    }
}

#[pyfunction]
pub(crate) fn fill_masks(
    matchers: Vec<Bound<'_, Matcher>>,
    masks: &Bound<'_, PyAny>,
) -> PyResult<()> {
    let guards = matchers.iter().map(Bound::try_borrow_mut).collect::<Result<Vec<_>, _>>();
    let mut guards = guards.map_err(|_| {
        PyValueError::new_err(
            "a matcher is listed twice or is in use on another thread; \
             give each row its own `clone()`",
        )
    })?;
    let mut matchers: Vec<_> = guards.iter_mut().map(|guard| &mut guard.0).collect();
    let (py, mut masks) = (masks.py(), Array::borrow(masks, &MASKS_OUT)?);
    let row_words = masks.columns();
    let rows = masks.words_mut(0..matchers.len())?;
    py.detach(|| maskloom::fill_masks(&mut matchers, rows, row_words)).or_raise()
}

#[pyfunction]
pub(crate) fn apply_mask(logits: &Bound<'_, PyAny>, masks: &Bound<'_, PyAny>) -> PyResult<()> {
    fn apply<T>(py: Python<'_>, logits: &mut Array<'_>, masks: &Array<'_>) -> PyResult<()>
    where
        T: Element + maskloom::Logit + Send,
    {
        let mut rows = logits.beside::<T>(masks)?.into_iter();
        py.detach(|| rows.try_for_each(|(row, mask)| maskloom::apply_mask(row, mask))).or_raise()
    }

    let py = logits.py();
    let (mut logits, masks) = (Array::borrow(logits, &LOGITS)?, Array::borrow(masks, &MASKS_IN)?);
    match logits.kind() {
        Kind::F16 => apply::<half::f16>(py, &mut logits, &masks),
        Kind::Bf16 => apply::<half::bf16>(py, &mut logits, &masks),
        _ => apply::<f32>(py, &mut logits, &masks),
    }
}
