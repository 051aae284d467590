//! `maskloom.Vocabulary`.

use std::path::PathBuf;

use maskloom::{Token, VocabularyError};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::errors::OrRaise;

#[pyclass(module = "maskloom", frozen)]
pub(crate) struct Vocabulary(pub(crate) maskloom::Vocabulary);

impl Vocabulary {
    fn load(
        py: Python<'_>,
        read: impl FnOnce() -> Result<maskloom::Vocabulary, VocabularyError> + Send,
    ) -> PyResult<Self> {
        py.detach(read).or_raise().map(Self)
    }
}

/// The module that finds a vocabulary's files in the Python ecosystem.
fn sources(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("maskloom._sources")
}

fn read_token(token: &Bound<'_, PyAny>) -> PyResult<Token> {
    if token.is_none() {
        Ok(Token::Unused)
    } else if let Ok(text) = token.cast::<PyBytes>() {
        Ok(Token::Text(text.as_bytes().to_vec()))
    } else if token.is_instance_of::<PyString>() {
        token.extract().map(Token::Special)
    } else {
        Err(PyTypeError::new_err(format!(
            "a token is bytes (text), str (a special token's name) or None (unused), not {}",
            token.get_type()
        )))
    }
}

#[pymethods]
impl Vocabulary {
    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf, ends: Vec<u32>) -> PyResult<Self> {
        Self::load(py, || maskloom::Vocabulary::from_file(path, &ends))
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, text: &str, ends: Vec<u32>) -> PyResult<Self> {
        Self::load(py, || maskloom::Vocabulary::from_json(text, &ends))
    }

    #[staticmethod]
    fn from_model_dir(py: Python<'_>, dir: PathBuf) -> PyResult<Self> {
        Self::load(py, || maskloom::Vocabulary::from_model_dir(dir))
    }

    #[staticmethod]
    fn from_tokens(py: Python<'_>, tokens: &Bound<'_, PyAny>, ends: Vec<u32>) -> PyResult<Self> {
        let tokens = tokens.try_iter()?.map(|token| read_token(&token?));
        let tokens = tokens.collect::<PyResult<Vec<_>>>()?;
        Self::load(py, || maskloom::Vocabulary::from_tokens(tokens, &ends))
    }

    #[staticmethod]
    #[pyo3(signature = (tokenizer, ends=None))]
    fn from_tokenizer<'py>(
        tokenizer: &Bound<'py, PyAny>,
        ends: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        sources(tokenizer.py())?.call_method1("from_tokenizer", (tokenizer, ends))
    }

    #[staticmethod]
    #[pyo3(signature = (id_or_dir, *, revision=None))]
    fn from_pretrained<'py>(
        id_or_dir: &Bound<'py, PyAny>,
        revision: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        sources(id_or_dir.py())?.call_method1("from_pretrained", (id_or_dir, revision))
    }

    #[staticmethod]
    fn builtin(py: Python<'_>) -> Self {
        Self(py.detach(maskloom::Vocabulary::builtin))
    }

    fn with_width(&self, py: Python<'_>, logits: usize) -> PyResult<Self> {
        Self::load(py, || self.0.with_width(logits))
    }

    fn width(&self) -> usize {
        self.0.width()
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn mask_words(&self) -> usize {
        self.0.mask_words()
    }

    #[pyo3(signature = (rows=1))]
    fn new_masks<'py>(&self, py: Python<'py>, rows: usize) -> PyResult<Bound<'py, PyAny>> {
        py.import("numpy")?.call_method1("full", ((rows, self.0.mask_words()), -1, "int32"))
    }

    fn end_tokens(&self) -> &[u32] {
        self.0.end_tokens()
    }

    fn text(&self, id: u32) -> Option<&[u8]> {
        self.0.text(id)
    }

    fn byte_token(&self, byte: u8) -> Option<u32> {
        self.0.byte_token(byte)
    }

    fn prepare_encoder(&self, py: Python<'_>) -> bool {
        py.detach(|| self.0.prepare_encoder())
    }

    fn special_name(&self, id: u32) -> Option<&str> {
        self.0.special_name(id)
    }

    fn special_tokens(&self) -> Vec<(u32, &str)> {
        self.0.special_tokens().collect()
    }

    fn encode(&self, py: Python<'_>, text: &str) -> Option<Vec<u32>> {
        py.detach(|| self.0.encode(text))
    }

    fn decode(&self, tokens: Vec<u32>) -> Vec<u8> {
        self.0.decode(&tokens)
    }

    fn __repr__(&self) -> String {
        let (tokens, width, ends) = (self.0.len(), self.0.width(), self.0.end_tokens());
        format!("<maskloom.Vocabulary of {tokens} tokens, width {width}, ends {ends:?}>")
    }
}
