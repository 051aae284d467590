//! String languages shared between schemas, since the same formats and patterns recur.
//!
//! Invariant: a [`Pattern::id`] is never reused, so other caches may be keyed by it.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, LazyLock, OnceLock};

use quick_cache::{Weighter, sync::Cache};

use crate::id::unique;
use crate::language::{ClassId, Language, PatternError, StateId};
use crate::repertoire::Repertoire;
use crate::work::{Exhausted, Work};

/// A language with an identity. Cloning shares it.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    id: u64,
    language: Arc<Language>,
    endless: OnceLock<Box<[bool]>>,
    survey: OnceLock<Survey>,
}

#[derive(Debug)]
struct Survey {
    is_always_endless: bool,
    is_total: bool,
    farthest: u32,
    used_classes: Box<[ClassId]>,
}

impl Pattern {
    pub(crate) fn new(language: impl Into<Arc<Language>>) -> Self {
        Self(Arc::new(Shared {
            id: unique(),
            language: language.into(),
            endless: OnceLock::new(),
            survey: OnceLock::new(),
        }))
    }

    /// The language of all texts.
    pub fn any() -> &'static Self {
        static ANY: LazyLock<Pattern> = LazyLock::new(|| Pattern::new(Language::any()));
        &ANY
    }

    /// A number that no other pattern of this process has.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// Whether infinitely many texts are accepted from `state`.
    pub fn is_endless(&self, state: StateId) -> bool {
        self.is_always_endless()
            || self.0.endless.get_or_init(|| self.find_endless())[state.index()]
    }

    /// Whether that holds for every state.
    #[inline]
    pub fn is_always_endless(&self) -> bool {
        self.survey().is_always_endless
    }

    /// Whether every text can still be finished from `state`. It may wrongly say no.
    #[inline]
    pub fn takes_any_prefix(&self, state: StateId) -> bool {
        self.is_universal(state) || self.survey().is_total
    }

    /// The most characters that acceptance lies away after at least one has come.
    #[inline]
    pub fn farthest(&self) -> u32 {
        self.survey().farthest
    }

    /// The classes that some edge reads, in rising order.
    pub fn used_classes(&self) -> &[ClassId] {
        &self.survey().used_classes
    }

    #[inline]
    fn survey(&self) -> &Survey {
        self.0.survey.get_or_init(|| {
            let (mut is_always_endless, mut farthest, mut is_used) =
                (true, 0, vec![false; self.class_count()]);
            for state in (0..self.state_count()).map(StateId::new) {
                is_always_endless &= self.edges(state).next().is_some();
                for (class, target) in self.edges(state) {
                    (is_used[class.index()], farthest) =
                        (true, farthest.max(self.distance(target)));
                }
            }
            let used_classes =
                (0..is_used.len()).filter(|&class| is_used[class]).map(ClassId::new).collect();
            let is_full = |state| self.edges(StateId::new(state)).count() == self.class_count();
            let is_total = self.is_deterministic() && (0..self.state_count()).all(is_full);
            Survey { is_always_endless, is_total, farthest, used_classes }
        })
    }

    /// Peels off the states that lead only to peeled ones. What stays reaches a cycle.
    fn find_endless(&self) -> Box<[bool]> {
        let mut sources = vec![Vec::new(); self.state_count()];
        let mut exits = vec![0_u32; self.state_count()];
        for (state, exits) in exits.iter_mut().enumerate() {
            for (_, target) in self.edges(StateId::new(state)) {
                sources[target.index()].push(state);
                *exits += 1;
            }
        }
        let mut peeled: Vec<_> = (0..exits.len()).filter(|&state| exits[state] == 0).collect();
        while let Some(state) = peeled.pop() {
            for &source in &sources[state] {
                exits[source] -= 1;
                if exits[source] == 0 {
                    peeled.push(source);
                }
            }
        }
        exits.iter().map(|&left| left > 0).collect()
    }
}

impl Deref for Pattern {
    type Target = Language;

    #[inline]
    fn deref(&self) -> &Language {
        &self.0.language
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

/// How a pattern is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Recipe {
    Search(Box<str>),
    Whole(Box<str>),
    /// The language of a format, by its address: formats live as long as the process.
    Format(usize),
    Both(u64, u64),
    Not(u64),
}

#[derive(Clone)]
struct HeapBytes;

impl Weighter<Recipe, Pattern> for HeapBytes {
    fn weight(&self, recipe: &Recipe, pattern: &Pattern) -> u64 {
        let source = match recipe {
            Recipe::Search(source) | Recipe::Whole(source) => source.len(),
            _ => 0,
        };
        (source + pattern.heap_bytes() + pattern.state_count() + size_of::<Language>() + 640) as u64
    }
}

/// A bounded cache of patterns, and the characters that the grammars made with it may use.
pub struct Patterns {
    cache: Cache<Recipe, Pattern, HeapBytes>,
    pub(crate) repertoire: Repertoire,
}

impl Patterns {
    /// A cache that holds at most `bytes`.
    pub fn new(bytes: usize, repertoire: Repertoire) -> Self {
        Self { cache: Cache::with_weighter(1024, bytes as u64, HeapBytes), repertoire }
    }

    /// The bytes that it holds.
    pub fn bytes(&self) -> usize {
        self.cache.weight() as usize
    }

    fn get<E>(
        &self,
        recipe: Recipe,
        make: impl FnOnce() -> Result<Arc<Language>, E>,
    ) -> Result<Pattern, E> {
        if let Some(pattern) = self.cache.get(&recipe) {
            return Ok(pattern);
        }
        let pattern = Pattern::new(make()?);
        self.cache.insert(recipe, pattern.clone());
        Ok(pattern)
    }

    /// The texts in which `source` finds a match.
    pub(crate) fn search(&self, source: &str, work: &mut Work) -> Result<Pattern, PatternError> {
        self.get(Recipe::Search(source.into()), || Language::pattern(source, work).map(Arc::new))
    }

    /// The texts that `source` matches from end to end.
    pub(crate) fn whole(&self, source: &str, work: &mut Work) -> Result<Pattern, PatternError> {
        let make = || Language::whole_pattern(source, work).map(Arc::new);
        self.get(Recipe::Whole(source.into()), make)
    }

    pub(crate) fn format(&self, language: &'static Arc<Language>) -> Pattern {
        let recipe = Recipe::Format(Arc::as_ptr(language).addr());
        let Ok(pattern) = self.get(recipe, || Ok::<_, std::convert::Infallible>(language.clone()));
        pattern
    }

    pub(crate) fn both(
        &self,
        a: &Pattern,
        b: &Pattern,
        work: &mut Work,
    ) -> Result<Pattern, Exhausted> {
        if a == b {
            return Ok(a.clone());
        }
        self.get(Recipe::Both(a.id(), b.id()), || a.intersect(b, work).map(Arc::new))
    }

    pub(crate) fn not(&self, pattern: &Pattern, work: &mut Work) -> Result<Pattern, Exhausted> {
        self.get(Recipe::Not(pattern.id()), || pattern.complement(work).map(Arc::new))
    }
}
