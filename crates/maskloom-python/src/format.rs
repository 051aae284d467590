//! `maskloom.Format`, with a static method for each variant, and the ready-made formats.

use maskloom::{Tool, ToolChoice, ToolStyle};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::read_schema;
use crate::options::{choose, schema_text};

/// Cloning and dropping a format recurse, so a loop in Python must not nest one without end.
const MAX_DEPTH: usize = 256;

const STYLES: &[(&str, ToolStyle)] = &[
    ("hermes", ToolStyle::Hermes),
    ("llama3", ToolStyle::Llama3),
    ("mistral", ToolStyle::Mistral),
    ("mistral_args", ToolStyle::MistralArgs),
];

#[pyclass(module = "maskloom", frozen)]
pub(crate) struct Format {
    inner: maskloom::Format,
    depth: usize,
}

impl Format {
    pub(crate) fn inner(&self) -> &maskloom::Format {
        &self.inner
    }

    fn leaf(inner: maskloom::Format) -> Self {
        Format { inner, depth: 1 }
    }

    fn around(inner: maskloom::Format, deepest_part: usize) -> PyResult<Self> {
        if deepest_part >= MAX_DEPTH {
            return Err(PyValueError::new_err(format!(
                "formats nest at most {MAX_DEPTH} deep; pass the parts to one `sequence` or `choice`"
            )));
        }
        Ok(Format { inner, depth: deepest_part + 1 })
    }

    fn list(
        variant: fn(Vec<maskloom::Format>) -> maskloom::Format,
        parts: &[Bound<'_, Format>],
    ) -> PyResult<Self> {
        let deepest = parts.iter().map(|part| part.get().depth).max().unwrap_or(0);
        Self::around(variant(parts.iter().map(|part| part.get().inner.clone()).collect()), deepest)
    }
}

fn read_tool(tool: &Bound<'_, PyAny>) -> PyResult<Tool> {
    let parameters = schema_text(&tool.getattr("parameters")?)?;
    Ok(Tool { name: tool.getattr("name")?.extract()?, parameters })
}

/// A `maskloom.Tool` names itself, so that a tool called "auto" is not mistaken for the mode.
fn read_choice(choice: &Bound<'_, PyAny>) -> PyResult<ToolChoice> {
    let Ok(mode) = choice.extract::<String>() else {
        return choice.getattr("name")?.extract().map(ToolChoice::Named);
    };
    let modes = [
        ("none", ToolChoice::None),
        ("auto", ToolChoice::Auto),
        ("required", ToolChoice::Required),
    ];
    choose("choice", &mode, &modes)
}

#[pymethods]
impl Format {
    #[staticmethod]
    fn literal(text: String) -> Self {
        Self::leaf(maskloom::Format::Literal(text))
    }

    #[staticmethod]
    #[pyo3(signature = (until=Vec::new()))]
    fn text(until: Vec<String>) -> Self {
        Self::leaf(maskloom::Format::Text { until })
    }

    #[staticmethod]
    fn schema(schema: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self::leaf(maskloom::Format::Schema(schema_text(schema)?)))
    }

    #[staticmethod]
    fn regex(pattern: String) -> Self {
        Self::leaf(maskloom::Format::Regex(pattern))
    }

    #[staticmethod]
    fn choice(formats: Vec<Bound<'_, Format>>) -> PyResult<Self> {
        Self::list(maskloom::Format::Choice, &formats)
    }

    #[staticmethod]
    fn sequence(formats: Vec<Bound<'_, Format>>) -> PyResult<Self> {
        Self::list(maskloom::Format::Sequence, &formats)
    }

    #[staticmethod]
    #[pyo3(signature = (item, min=0, max=None))]
    fn repeat(item: &Format, min: u32, max: Option<u32>) -> PyResult<Self> {
        let inner = maskloom::Format::Repeat { item: Box::new(item.inner.clone()), min, max };
        Self::around(inner, item.depth)
    }

    fn __repr__(&self) -> String {
        format!("<maskloom.Format {:?}>", self.inner)
    }
}

#[pyfunction]
pub(crate) fn reasoning(end_marker: &str, answer: &Format) -> PyResult<Format> {
    Format::around(maskloom::reasoning(end_marker, answer.inner.clone()), answer.depth)
}

#[pyfunction]
#[pyo3(signature = (style, tools, choice, parallel=false))]
pub(crate) fn tool_calls(
    style: &str,
    tools: Vec<Bound<'_, PyAny>>,
    choice: &Bound<'_, PyAny>,
    parallel: bool,
) -> PyResult<Format> {
    let tools = tools.iter().map(read_tool).collect::<PyResult<Vec<_>>>()?;
    let (py, style, choice) = (choice.py(), choose("style", style, STYLES)?, read_choice(choice)?);
    read_schema(py, || maskloom::tool_calls(style, &tools, &choice, parallel)).map(Format::leaf)
}

#[pyfunction]
pub(crate) fn structural_tag(json: &Bound<'_, PyAny>) -> PyResult<Format> {
    let (py, text) = (json.py(), schema_text(json)?);
    read_schema(py, || maskloom::structural_tag(&text)).map(Format::leaf)
}
