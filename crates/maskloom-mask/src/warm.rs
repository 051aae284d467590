//! Makes a grammar's costly masks ahead of time.

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{Automaton, Partial, Spelling};
use maskloom_schema::{Bounds, Pattern, Piece, Program, TextRule, Whitespace};

use crate::index::Index;
use crate::pattern::Place;

/// The most automaton states that are warmed for one grammar, so that it cannot flush the cache.
const MAX_STATES: usize = 2048;

/// A state of a choice with this many edges is a fork, and so many states at forks are made at once.
const FORK: usize = 4;
const FIRST_FORKS: usize = 32;

impl Index {
    /// Puts the masks at a choice's first forks into the cache. Nearly every output passes one, and
    /// they take several times as long as its other masks.
    pub fn prepare_choice(&self, automaton: &Automaton) {
        if let Automaton::Outline(outline) = automaton
            && let [Piece::Regex(rule)] = outline.pieces()
        {
            self.warm_forks(rule.language(), FIRST_FORKS);
        }
    }

    /// Makes the masks of the first `most` states that are forks or just before one, since a token
    /// often starts with the space before a word.
    fn warm_forks(&self, options: &Pattern, most: usize) {
        let is_fork = |state| options.edges(state).nth(FORK - 1).is_some();
        let is_near = |&state: &StateId| {
            is_fork(state) || options.edges(state).any(|(_, next)| is_fork(next))
        };
        let (mut tokens, mut reached) = (Vec::new(), Vec::new());
        for state in (0..options.state_count()).map(StateId::new).filter(is_near).take(most) {
            tokens.clear();
            self.walk_options(options, state, &mut tokens, &mut reached);
        }
    }

    /// Puts the masks of the automaton's patterns, formats and triggers into the cache.
    pub fn warm(&self, automaton: &Automaton) {
        let mut rules: Vec<(&TextRule, Option<Whitespace>)> = Vec::new();
        fn of_program(program: &Program) -> impl Iterator<Item = (&TextRule, Option<Whitespace>)> {
            program.texts().map(|rule| (rule, Some(program.whitespace())))
        }
        match automaton {
            Automaton::Json(program) => rules.extend(of_program(program)),
            Automaton::Outline(outline) => {
                for piece in outline.pieces() {
                    match piece {
                        Piece::Json(program) => rules.extend(of_program(program)),
                        Piece::Regex(rule) if rule.language().is_list() => {
                            self.warm_forks(rule.language(), MAX_STATES)
                        }
                        Piece::Regex(rule) => rules.push((rule, None)),
                        Piece::Text(triggers) => drop(self.stoppers(triggers, triggers.start())),
                    }
                }
            }
        }
        rules.sort_by_key(|(rule, _)| (rule.language().state_count(), rule.language().id()));
        rules.dedup_by_key(|(rule, _)| rule.language().id());
        let states = rules.iter().flat_map(|&(rule, whitespace)| {
            (0..rule.language().state_count()).map(move |state| (rule, whitespace, state))
        });
        for (rule, whitespace, state) in states.take(MAX_STATES) {
            let (partial, spelling) = match (&rule.pattern, whitespace) {
                (None, _) => (Partial::Backslash, Spelling::Any),
                (_, Some(_)) => (Partial::None, Spelling::Shortest),
                (_, None) => (Partial::None, Spelling::Raw),
            };
            let place = Place {
                rule,
                state: StateId::new(state),
                partial,
                spelling,
                chars: 0,
                lexicon: whitespace.map(|whitespace| (whitespace, 0)),
            };
            match spelling == Spelling::Shortest && self.takes_any_content(&place) {
                true => self.closings(&place),
                false => self.entry(&place, Bounds::ANY),
            };
        }
    }
}
