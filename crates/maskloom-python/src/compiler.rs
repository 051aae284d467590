//! `maskloom.Compiler`, the grammars that it makes, and the functions that only read a schema.

use pyo3::prelude::*;

use crate::errors::{OrRaise, read_schema};
use crate::format::Format;
use crate::matcher::Matcher;
use crate::options::{read_options, schema_text, write_notes};
use crate::vocabulary::Vocabulary;

#[pyclass(module = "maskloom", frozen)]
pub(crate) struct Compiler(maskloom::Compiler);

#[pymethods]
impl Compiler {
    #[new]
    fn new(py: Python<'_>, vocabulary: &Vocabulary) -> Self {
        Self(py.detach(|| maskloom::Compiler::new(vocabulary.0.clone())))
    }

    #[staticmethod]
    fn with_cache_limit(py: Python<'_>, vocabulary: &Vocabulary, bytes: usize) -> Self {
        Self(py.detach(|| maskloom::Compiler::with_cache_limit(vocabulary.0.clone(), bytes)))
    }

    fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.0.vocabulary().clone())
    }

    fn index_bytes(&self) -> usize {
        self.0.index_bytes()
    }

    fn cache_bytes(&self) -> usize {
        self.0.cache_bytes()
    }

    #[pyo3(signature = (schema, options=None))]
    fn json_schema(
        &self,
        schema: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Grammar> {
        let (text, options) = (schema_text(schema)?, read_options(options)?);
        read_schema(schema.py(), || self.0.json_schema_with(&text, &options)).map(Grammar)
    }

    fn json_schema_with(
        &self,
        schema: &Bound<'_, PyAny>,
        options: &Bound<'_, PyAny>,
    ) -> PyResult<Grammar> {
        self.json_schema(schema, Some(options))
    }

    fn json_object(&self) -> Grammar {
        Grammar(self.0.json_object())
    }

    fn regex(&self, py: Python<'_>, pattern: &str) -> PyResult<Grammar> {
        read_schema(py, || self.0.regex(pattern)).map(Grammar)
    }

    fn choice(&self, py: Python<'_>, strings: Vec<String>) -> PyResult<Grammar> {
        read_schema(py, || self.0.choice(&strings)).map(Grammar)
    }

    #[pyo3(signature = (format, options=None))]
    fn format(
        &self,
        py: Python<'_>,
        format: &Format,
        options: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Grammar> {
        let options = read_options(options)?;
        read_schema(py, || self.0.format(format.inner(), &options)).map(Grammar)
    }
}

#[pyclass(module = "maskloom", frozen)]
pub(crate) struct Grammar(maskloom::Grammar);

#[pymethods]
impl Grammar {
    fn matcher(&self) -> Matcher {
        Matcher(self.0.matcher())
    }

    fn notes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        write_notes(py, self.0.notes())
    }

    fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.0.vocabulary().clone())
    }

    fn warm(&self, py: Python<'_>) {
        py.detach(|| self.0.warm());
    }

    fn warm_in_background(&self) {
        self.0.warm_in_background();
    }
}

#[pyclass(module = "maskloom")]
pub(crate) struct Sampler(maskloom::Sampler);

#[pymethods]
impl Sampler {
    #[new]
    fn new(grammar: &Grammar, seed: u64) -> Self {
        Self(maskloom::Sampler::new(&grammar.0, seed))
    }

    #[pyo3(signature = (max_tokens=None))]
    fn document(&mut self, py: Python<'_>, max_tokens: Option<usize>) -> PyResult<Vec<u32>> {
        py.detach(|| self.0.document(max_tokens)).or_raise()
    }
}

#[pyfunction]
#[pyo3(signature = (schema, options=None))]
pub(crate) fn check<'py>(
    schema: &Bound<'py, PyAny>,
    options: Option<&Bound<'py, PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (py, text, options) = (schema.py(), schema_text(schema)?, read_options(options)?);
    write_notes(py, &read_schema(py, || maskloom::check(&text, &options))?)
}

#[pyfunction]
pub(crate) fn subset<'py>(
    schema: &Bound<'py, PyAny>,
) -> PyResult<(String, Vec<Bound<'py, PyAny>>)> {
    let (py, text) = (schema.py(), schema_text(schema)?);
    let (reading, notes) = read_schema(py, || maskloom::subset(&text))?;
    Ok((reading, write_notes(py, &notes)?))
}
