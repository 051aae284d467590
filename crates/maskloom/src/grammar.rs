//! The part that is made once for a schema.

use std::sync::{Arc, OnceLock};

use maskloom_mask::{Index, Markers, Planner, Vocabulary};
use maskloom_schema::Note;
use maskloom_schema::machine::{Automaton, Reserve};

use crate::Matcher;

/// A compiled schema or format. Cloning shares it, and threads may use it at once.
#[derive(Clone)]
pub struct Grammar(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub(crate) index: Arc<Index>,
    pub(crate) automaton: Automaton,
    pub(crate) markers: Arc<Markers>,
    reserve: OnceLock<Reserve>,
    notes: Vec<Note>,
}

impl Compiled {
    /// The bounds for token budgets. The first budget works them out.
    #[inline]
    pub(crate) fn reserve(&self) -> &Reserve {
        self.reserve.get_or_init(|| self.index.reserve(&self.automaton))
    }

    pub(crate) fn planner(&self) -> Planner {
        Planner::new(self.markers.clone())
    }
}

impl Grammar {
    pub(crate) fn new(index: Arc<Index>, automaton: Automaton, notes: Vec<Note>) -> Self {
        let markers = match &automaton {
            Automaton::Json(_) => Arc::default(),
            Automaton::Outline(outline) => index.markers_in(outline.markers()).into(),
        };
        Self(Arc::new(Compiled { index, automaton, markers, reserve: OnceLock::new(), notes }))
    }

    /// A matcher for one new sequence.
    pub fn matcher(&self) -> Matcher {
        Matcher::new(self.0.clone())
    }

    /// What `strict = false` or the subset reading dropped. [`crate::check`] lists annotations too.
    pub fn notes(&self) -> &[Note] {
        &self.0.notes
    }

    /// The vocabulary.
    pub fn vocabulary(&self) -> &Vocabulary {
        self.0.index.vocabulary()
    }

    /// Works out the costly masks now, those of patterns and formats, so that no step has to.
    pub fn warm(&self) {
        self.0.index.warm(&self.0.automaton);
    }

    /// As [`Self::warm`] on rayon's pool, for use while the model reads the prompt. It returns at
    /// once, and matchers need not wait for it.
    pub fn warm_in_background(&self) {
        let grammar = self.clone();
        rayon::spawn(move || grammar.warm());
    }
}

impl std::fmt::Debug for Grammar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Grammar").field("notes", &self.0.notes).finish_non_exhaustive()
    }
}
