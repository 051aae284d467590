//! XGrammar under the shared replay loop, through its Python package in an embedded interpreter.
//!
//! `adapter.py` and XGrammar must be on `PYTHONPATH`. Each call includes Python's own overhead,
//! as it does for every server that uses XGrammar.

use std::cell::RefCell;
use std::collections::HashMap;

use maskloom_replay::{Constraint, Engine, Error, Matcher, Workload, peer_main};
use pyo3::intern;
use pyo3::prelude::*;

struct XGrammar<'py> {
    adapter: Bound<'py, PyAny>,
    /// Tensors over the replay's rows, by address. The rows live as long as the run.
    views: RefCell<HashMap<usize, Bound<'py, PyAny>>>,
}

fn main() -> Result<(), Error> {
    Python::attach(|py| {
        peer_main(|workload: &Workload| {
            let arguments = (&workload.tokens, workload.end_token);
            let adapter = py.import("adapter")?.call_method1("Engine", arguments)?;
            Ok(XGrammar { adapter, views: RefCell::default() })
        })
    })
}

impl<'py> Engine for XGrammar<'py> {
    type Grammar = Bound<'py, PyAny>;

    fn compile(&self, constraint: &Constraint) -> Result<Self::Grammar, Error> {
        Ok(self.adapter.call_method1("compile", (serde_json::to_string(constraint)?,))?)
    }

    fn start<'a>(&'a self, grammar: &'a Self::Grammar) -> impl Matcher + 'a {
        let matcher = self.adapter.call_method1("start", (grammar,));
        Sequence { engine: self, matcher: matcher.expect("a compiled grammar starts") }
    }
}

struct Sequence<'a, 'py> {
    engine: &'a XGrammar<'py>,
    matcher: Bound<'py, PyAny>,
}

fn is_true(result: PyResult<Bound<'_, PyAny>>) -> bool {
    result.and_then(|value| value.is_truthy()).unwrap_or(false)
}

impl Matcher for Sequence<'_, '_> {
    fn fill(&mut self, row: &mut [u32]) {
        let address = row.as_mut_ptr().expose_provenance();
        let mut views = self.engine.views.borrow_mut();
        let view = views.entry(address).or_insert_with(|| {
            let view = self.engine.adapter.call_method1("view", (address, row.len()));
            view.expect("numpy wraps any row")
        });
        let method = intern!(self.matcher.py(), "fill_next_token_bitmask");
        if self.matcher.call_method1(method, (&*view,)).is_err() {
            row.fill(0);
        }
    }

    fn accept(&mut self, token: u32) -> bool {
        is_true(self.matcher.call_method1(intern!(self.matcher.py(), "accept_token"), (token,)))
    }

    fn is_complete(&mut self) -> bool {
        is_true(self.matcher.call_method0("is_completed"))
    }

    fn fork(&self) -> Self {
        let matcher = self.matcher.call_method0(intern!(self.matcher.py(), "fork"));
        Sequence { engine: self.engine, matcher: matcher.expect("a matcher forks") }
    }

    fn rollback(&mut self, count: usize) -> bool {
        self.matcher.call_method1(intern!(self.matcher.py(), "rollback"), (count,)).is_ok()
    }

    fn forced_tokens(&mut self) -> Option<usize> {
        let method = intern!(self.matcher.py(), "find_jump_forward_tokens");
        self.matcher.call_method0(method).and_then(|tokens| tokens.len()).ok()
    }
}
