//! Free text, and the places at which it may end.
//!
//! Text is *settled* between two characters, unless it may have begun a trigger that what follows
//! could complete. Only settled text can be followed by anything.

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton as _, StateID};
use smallvec::SmallVec;

use super::{Decoded, Partial, Spelling};
use crate::outline::{NodeId, Outline, Triggers};

/// How far free text has come into its triggers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TriggerState(StateID);

/// A place in free text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Prose {
    /// Its place in the triggers.
    pub triggers: TriggerState,
    partial: Partial,
}

impl Prose {
    /// The most bytes that settle it: the rest of a character, and one that starts no trigger.
    pub const MOST_TO_SETTLE: usize = 4;

    pub(super) fn is_between_characters(self) -> bool {
        self.partial == Partial::None
    }

    /// Whether `byte` goes on with a character that has begun.
    pub(super) fn is_continued_by(self, byte: u8) -> bool {
        !self.is_between_characters() && self.partial.push(byte, Spelling::Raw) != Decoded::Invalid
    }
}

impl Triggers {
    /// The state before any text.
    pub fn start(&self) -> TriggerState {
        TriggerState(self.searcher.start_state(Anchored::No).expect("the searcher is unanchored"))
    }

    /// The state after `byte`, unless that completes a trigger.
    #[inline]
    pub fn after(&self, TriggerState(state): TriggerState, byte: u8) -> Option<TriggerState> {
        let next = self.searcher.next_state(Anchored::No, state, byte);
        (!self.searcher.is_match(next)).then_some(TriggerState(next))
    }

    pub(super) fn empty(&self) -> Prose {
        Prose { triggers: self.start(), partial: Partial::None }
    }

    /// The place after `byte`, unless that completes a trigger. The text need not be UTF-8.
    #[inline]
    pub fn read(&self, from: Prose, byte: u8) -> Option<Prose> {
        let before = if from.is_continued_by(byte) { from.partial } else { Partial::None };
        let partial = match before.push(byte, Spelling::Raw) {
            Decoded::Part(partial) => partial.generic(),
            _ => Partial::None,
        };
        Some(Prose { triggers: self.after(from.triggers, byte)?, partial })
    }

    /// Whether anything may follow the text here.
    #[inline]
    pub fn is_settled(&self, prose: Prose) -> bool {
        prose.is_between_characters() && (!self.overlap || prose.triggers == self.start())
    }

    /// Whether text that ends with this byte is always settled.
    #[inline]
    pub fn is_settled_by(&self, byte: u8) -> bool {
        byte.is_ascii() && !self.overlap
    }

    /// The bytes that settle the text.
    pub fn settling(&self, mut prose: Prose) -> impl Iterator<Item = u8> {
        let next = move || {
            let from = Some(prose).filter(|&prose| !self.is_settled(prose))?;
            let continuing = (0x80..0xc0).filter(|&byte| from.is_continued_by(byte));
            let byte;
            (byte, prose) = continuing.chain(b' '..0xc0).find_map(|byte| {
                let to = self.read(from, byte)?;
                (from.is_continued_by(byte) || self.is_settled(to)).then_some((byte, to))
            })?;
            Some(byte)
        };
        std::iter::from_fn(next)
    }

    /// Whether a trigger can begin inside another or inside itself, as `##` does.
    pub(crate) fn any_overlap(&self) -> bool {
        let run = |state, byte| self.after(state, byte);
        let is_inside =
            |text: &String| text.bytes().skip(1).try_fold(self.start(), run) != Some(self.start());
        self.strings.iter().any(is_inside)
    }

    /// Whether a literal that goes along `edge` after the text can complete a trigger which began
    /// in the text. A parser would find that one first.
    pub(super) fn can_straddle(&self, prose: Prose, outline: &Outline, edge: (u8, NodeId)) -> bool {
        let searcher = &self.searcher;
        let matches = |state| if searcher.is_match(state) { searcher.match_len(state) } else { 0 };
        let mut pending: SmallVec<_, 16> =
            SmallVec::from([([prose.triggers.0, self.start().0], edge)]);
        while let Some((states, (byte, node))) = pending.pop() {
            let states @ [whole, afresh] =
                states.map(|state| searcher.next_state(Anchored::No, state, byte));
            if matches(whole) > matches(afresh) {
                return true;
            } else if whole != afresh && matches(afresh) == 0 {
                pending
                    .extend(outline.nodes[node.index()].bytes.iter().map(|&edge| (states, edge)));
            }
        }
        false
    }
}
