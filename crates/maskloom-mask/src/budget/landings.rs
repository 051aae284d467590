//! Sorts the tokens that stay inside a text by where they leave it. Those that land alike reach the
//! same completion, unless they follow a literal or something that has come, or can also be read as
//! what comes after a regex.

use std::sync::Arc;

use foldhash::HashMap;
use maskloom_schema::language::{ClassId, StateId};
use maskloom_schema::machine::{
    Automaton, Branch, Decoded, Machine, Partial, Reading, Spelling, Spot,
};
use maskloom_schema::{Pattern, TextRule};
use smallvec::SmallVec;

use super::sole_cursor;
use crate::cache::{Entry, Key};
use crate::index::Index;
use crate::index::trie::{Kinds, NodeId};
use crate::row::{self, TokenSet};

/// The tokens that stay inside a text.
pub(crate) struct Landings {
    pub(super) all: Box<[u32]>,
    /// By where they land.
    pub(super) groups: Box<[TokenSet]>,
}

impl Landings {
    pub(crate) fn heap_bytes(&self) -> usize {
        let groups = self.groups.iter().map(|group| size_of::<TokenSet>() + group.heap_bytes());
        size_of_val(&*self.all) + groups.sum::<usize>()
    }
}

/// A place in a text, as far as it bears on where tokens land.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Start {
    /// For each way of reading the text: its language's id, its state and its spelling.
    readings: SmallVec<(u64, StateId, Spelling), 2>,
    partial: Partial,
    /// Tokens that add at least this many characters are alike in length.
    telling: u32,
}

/// A [`Start`] with the languages of its readings.
#[derive(Default)]
pub(super) struct Text {
    start: Start,
    patterns: SmallVec<Pattern, 2>,
}

impl Text {
    /// The string or regex that the machine's one branch is in.
    pub(super) fn at(index: &Index, automaton: &Automaton, machine: &mut Machine) -> Option<Self> {
        let mut text = Self::default();
        if let Some((cursor, _)) = sole_cursor(automaton, machine) {
            let Spot::Text(partial) = cursor.spot() else { return None };
            text.start.partial = partial;
            for reading in 0..cursor.reading_count() {
                if let Reading::Text(rule, state, spelling) = cursor.reading(reading) {
                    let is_alone = cursor.reading_count() == 1;
                    let telling = telling(rule, cursor.chars(), is_alone, index.content.longest());
                    text.start.telling = text.start.telling.max(telling);
                    text.add(rule, state, spelling);
                }
            }
        } else if let Branch::Regex(rule, state, partial, _) = machine.branch(automaton, 0) {
            text.start.partial = partial;
            text.add(rule, state, Spelling::Raw);
        }
        (!text.patterns.is_empty()).then_some(text)
    }

    fn add(&mut self, rule: &TextRule, state: StateId, spelling: Spelling) {
        self.start.readings.push((rule.language().id(), state, spelling));
        self.patterns.push(rule.language().clone());
    }

    pub(super) fn landings(&self, index: &Index) -> Arc<Landings> {
        let make =
            || Entry { landings: Some(Arc::new(self.sort_tokens(index))), ..Entry::default() };
        let entry = index.cache.get(Key::Landings(Box::new(self.start.clone())), make);
        entry.landings.clone().expect("the entry is of its key's kind")
    }

    #[inline(never)]
    fn sort_tokens(&self, index: &Index) -> Landings {
        let Start { readings, partial, .. } = &self.start;
        let states = readings.iter().map(|&(_, state, _)| state).enumerate().collect();
        let start = Landing { states, next: None, partial: *partial, chars: 0, is_shortest: true };
        let mut walk = Walk { text: self, index, ids: HashMap::default(), stops: Vec::new() };
        let start = walk.id(start);
        walk.from(index.all, start);
        let words = index.text_row.len();
        let reached = walk.stops.iter().filter(|stop| !stop.tokens.is_empty());
        let groups: Box<[_]> =
            reached.map(|stop| TokenSet::of_tokens(&stop.tokens, words)).collect();
        let mut all = row::from_tokens(words, []);
        groups.iter().for_each(|group| group.add_to(&mut all));
        Landings { all, groups }
    }

    /// The landing after one more byte, unless that leaves the text.
    #[inline(never)]
    fn step(&self, from: &Landing, byte: u8) -> Option<Landing> {
        let mut at = from.clone();
        let is_raw = self.start.readings[0].2 == Spelling::Raw;
        if at.partial == Partial::None {
            at.chars = self.start.telling.min(at.chars + 1);
        } else if !is_raw {
            at.is_shortest &= at.partial.push(byte, Spelling::Shortest) != Decoded::Invalid;
        }
        match at.partial.push(byte, if is_raw { Spelling::Raw } else { Spelling::Any }) {
            Decoded::Char(c) => {
                at.states = at.next.take().unwrap_or_else(|| self.after(&at.states, c));
                at.partial = Partial::None;
            }
            Decoded::Part(partial) => {
                at.next = at.next.or_else(|| self.after_any(&at.states, partial));
                at.partial = if at.next.is_some() { partial.generic() } else { partial };
            }
            Decoded::Quote | Decoded::Invalid => return None,
        }
        (!at.next.as_ref().unwrap_or(&at.states).is_empty()).then_some(at)
    }

    /// The kinds of byte after which a landing stays as it is.
    #[inline(never)]
    fn loops(&self, at: &Landing) -> Kinds {
        if at.partial != Partial::None || at.chars < self.start.telling {
            return Kinds::NONE;
        }
        let stays = |c| self.after(&at.states, c) == at.states;
        let kinds = Kinds::passing(|set| {
            (0..128).filter(|byte| set >> byte & 1 != 0).all(|byte: u8| stays(byte.into()))
        });
        // Classes change only where a range of one of them starts.
        let mut firsts = at.states.iter().flat_map(|&(reading, _)| {
            let pattern = &self.patterns[reading];
            let ranges = (0..pattern.class_count())
                .flat_map(|class| pattern.class_ranges(ClassId::new(class)));
            ranges.filter(|(_, last)| !last.is_ascii()).map(|&(first, _)| first.max('\u{80}'))
        });
        if firsts.all(stays) { kinds.and_beyond_ascii() } else { kinds }
    }

    fn after(&self, states: &States, c: char) -> States {
        let mut next = States::new();
        for &(reading, state) in states {
            let pattern = &self.patterns[reading];
            for &target in pattern.targets(state, pattern.class_of(c)) {
                if !next.contains(&(reading, target)) {
                    next.push((reading, target));
                }
            }
        }
        next
    }

    /// The states after a character that has begun, if they are the same whatever it becomes.
    fn after_any(&self, states: &States, partial: Partial) -> Option<States> {
        if self.start.readings.iter().all(|&(.., spelling)| spelling == Spelling::Any) {
            return Some(states.clone());
        }
        let (first, last) = partial.utf8_outcomes()?;
        let is_one_class = |&(reading, _): &(usize, _)| {
            let (pattern, class) =
                (&self.patterns[reading], self.patterns[reading].class_of(first));
            pattern.classes_between(first, last).all(|other| other == class)
        };
        states.iter().all(is_one_class).then(|| self.after(states, first))
    }
}

/// Up to how many more characters, of at most `longest`, a rule's length bears on the completion.
fn telling(rule: &TextRule, chars: u32, is_alone: bool, longest: u32) -> u32 {
    let (window, pattern) = (rule.length.after(chars), rule.language());
    // A maximum changes no shortest way on, but it can rule out one of several readings.
    let reach = u64::from(longest) + u64::from(window.min) + pattern.state_count() as u64;
    match u64::from(window.max) < reach && !(is_alone && pattern.is_deterministic()) {
        true => longest,
        false => window.min.min(longest),
    }
}

/// The readings that are alive, by index and state, in the machine's order.
type States = SmallVec<(usize, StateId), 2>;

/// Where some bytes leave a text.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Landing {
    states: States,
    /// The states after the character that has begun, if known. `partial` then is a generic one.
    next: Option<States>,
    partial: Partial,
    chars: u32,
    is_shortest: bool,
}

/// A landing, with its tokens and the landings that are known to follow it.
struct Stop {
    landing: Landing,
    tokens: Vec<u32>,
    onward: [u32; 256],
    /// The kinds of byte that lead back here, once known.
    loops: Option<Kinds>,
}

const UNKNOWN: u32 = u32::MAX;
const NOWHERE: u32 = u32::MAX - 1;

/// Runs the trie of tokens against the automaton of landings, which it builds as it goes.
struct Walk<'a> {
    text: &'a Text,
    index: &'a Index,
    ids: HashMap<Landing, u32>,
    stops: Vec<Stop>,
}

impl Walk<'_> {
    fn id(&mut self, landing: Landing) -> u32 {
        *self.ids.entry(landing).or_insert_with_key(|landing| {
            let landing = landing.clone();
            self.stops.push(Stop {
                landing,
                tokens: Vec::new(),
                onward: [UNKNOWN; 256],
                loops: None,
            });
            self.stops.len() as u32 - 1
        })
    }

    /// Gives the tokens below `node`, which leads to `stop`, to their stops.
    fn from(&mut self, node: NodeId, stop: u32) {
        let forest = &self.index.forest;
        for (byte, child) in forest.children(node) {
            let Some(next) = self.onward(stop, byte) else { continue };
            let is_settled = forest.stays_within(child, self.loops(next));
            let tokens = if is_settled { forest.subtree(child) } else { forest.values(child) };
            self.stops[next as usize].tokens.extend(tokens.iter().copied());
            if !is_settled {
                self.from(child, next);
            }
        }
    }

    #[inline]
    fn onward(&mut self, stop: u32, byte: u8) -> Option<u32> {
        let (stop, cell) = (stop as usize, usize::from(byte));
        if self.stops[stop].onward[cell] == UNKNOWN {
            let landing = self.text.step(&self.stops[stop].landing, byte);
            self.stops[stop].onward[cell] = landing.map_or(NOWHERE, |landing| self.id(landing));
        }
        Some(self.stops[stop].onward[cell]).filter(|&next| next != NOWHERE)
    }

    #[inline]
    fn loops(&mut self, stop: u32) -> Kinds {
        let Stop { landing, loops, .. } = &mut self.stops[stop as usize];
        *loops.get_or_insert_with(|| self.text.loops(landing))
    }
}
