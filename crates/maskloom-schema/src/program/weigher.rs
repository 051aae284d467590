//! Weighs a program's keys and scalars in tokens, with a scale that the caller brings.

use super::text::spelled_len;
use super::{Cost, ObjectRule, Program, Rule, TextRule};
use crate::algebra::{ExprId, ShapeId};
use crate::machine::{ByteSet, write_cheapest};
use crate::options::Whitespace;

/// The bytes that finish half a character in its shortest spelling, and a few that tell a text from
/// those before it.
pub(super) const TEXT_SLACK: Cost = 5;
/// Half an escape in free text is finished by a suffix of this, or within [`TEXT_SLACK`].
const LONGEST_ESCAPE: &[u8] = br"00\udc00";
/// Longer values, and longer lists of strings, count a token for each byte.
const LONGEST_WEIGHED: usize = 256;
const MOST_WEIGHED: usize = 32;
/// The cost of `[]` and `{}`.
const EMPTY: Cost = 2;

/// What a bound needs to know of a vocabulary.
pub struct Scale<'a> {
    /// The most containers that one token opens.
    pub opens: u32,
    /// The bytes that some token holds between two quotes.
    pub quoted: ByteSet,
    /// Counts a text in tokens.
    pub weigh: &'a mut dyn FnMut(&[u8]) -> Weight,
}

/// The tokens that a text takes.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    /// From its start.
    pub whole: u64,
    /// From the worst place in it.
    pub rest: u64,
}

impl Weight {
    /// A token for each of so many bytes.
    pub(crate) fn of_bytes(bytes: u64) -> Self {
        Self { whole: bytes, rest: bytes }
    }
}

pub(super) struct Weigher<'a> {
    program: &'a Program,
    quoted: ByteSet,
    weigh: &'a mut dyn FnMut(&[u8]) -> Weight,
    /// The punctuation before a key and after it, and its weights.
    around: [&'static [u8]; 2],
    weights: [Cost; 2],
    half_escape: Cost,
    /// By shape, the answers of [`Self::small_value`].
    values: Vec<Option<(Cost, Cost)>>,
    text: Vec<u8>,
}

impl<'a> Weigher<'a> {
    pub(super) fn new(program: &'a Program, scale: &'a mut Scale) -> Self {
        let around: [&[u8]; 2] = match program.whitespace {
            Whitespace::Spaced => [b", \"", b"\": "],
            _ => [b",\"", b"\":"],
        };
        Self {
            program,
            quoted: scale.quoted,
            around,
            weights: around.map(|text| (scale.weigh)(text).whole),
            half_escape: (scale.weigh)(LONGEST_ESCAPE).rest,
            weigh: scale.weigh,
            values: vec![None; program.rules.len()],
            text: Vec::new(),
        }
    }

    /// A key of `slot` with the comma before it and the colon after it, and whether one token can
    /// hold such a key.
    pub(super) fn key(&mut self, object: &ObjectRule, slot: usize) -> (Weight, bool) {
        let (text, is_passable) = match slot.checked_sub(object.names.len()) {
            _ if !object.slots[slot].is_usable => (Weight::of_bytes(0), false),
            Some(class) => {
                let keys = self.program.text(object.classes[class].keys);
                (Weight::of_bytes(keys.longest_completion()), true)
            }
            None => {
                let name = self.program.literals.get(object.names.start as usize + slot);
                let name = &name[..name.len() - 1];
                ((self.weigh)(name), name.iter().all(|&byte| self.quoted.contains(byte)))
            }
        };
        let [before, after] = self.weights;
        // After a comma, a space may be owed as well as the quote.
        let rest = text.rest.max(self.around[0].len() as Cost - 1 + text.whole) + after;
        (Weight { whole: before + text.whole + after, rest }, is_passable)
    }

    /// The cheapest value of `node`, if it is short and holds no other: its tokens, and how many
    /// are saved by spelling it together with the punctuation between two keys.
    pub(super) fn small_value(&mut self, node: ExprId) -> Option<(Cost, Cost)> {
        let (program, text) = (self.program, &mut self.text);
        let (shape, cost) = (program.nodes[node].cheapest, program.nodes[node].cost);
        let is_container = matches!(program.rule(shape), Rule::Array(_) | Rule::Object(_));
        if self.values[shape.index()].is_none()
            && (cost <= EMPTY || !is_container)
            && write_cheapest(program, node, text, LONGEST_WEIGHED)
        {
            let (alone, [before, after]) = ((self.weigh)(text).whole, self.around);
            text.splice(..0, after.iter().copied());
            text.extend_from_slice(before);
            let apart = alone + self.weights[0] + self.weights[1];
            let saving = apart.saturating_sub((self.weigh)(text).whole);
            self.values[shape.index()] = Some((alone, saving));
        }
        self.values[shape.index()]
    }

    /// The rest of a string, number or word of `shape` from the worst place in it.
    pub(super) fn scalar_rest(&mut self, shape: ShapeId) -> Cost {
        let literals = &self.program.literals;
        match self.program.rule(shape) {
            Rule::Unreached | Rule::Array(_) | Rule::Object(_) => 0,
            Rule::Word(_) => "alse".len() as Cost,
            Rule::Number(set) if set.is_any() => 1,
            Rule::Number(set) => set.longest_completion() as Cost,
            Rule::Text(text) => {
                text.longest_completion() + self.half_escape.saturating_sub(TEXT_SLACK) + 1
            }
            Rule::Literals(all) => {
                let rest = |text: &[u8]| match all.len() {
                    ..=MOST_WEIGHED => (self.weigh)(text).rest,
                    _ => text.len() as Cost,
                };
                all.range().map(|index| literals.get(index)).map(rest).max().unwrap_or(0)
            }
        }
    }
}

impl TextRule {
    /// The most bytes that finishing any of its prefixes in the shortest spelling takes.
    pub(crate) fn longest_completion(&self) -> u64 {
        let Some(pattern) = &self.pattern else { return u64::from(self.length.min) + TEXT_SLACK };
        let easiest = pattern
            .used_classes()
            .iter()
            .filter_map(|&class| self.easiest(class, &[('\0', char::MAX)]));
        let width = easiest.map(spelled_len).max().unwrap_or(1);
        let chars = match self.length.min {
            0 => u64::from(pattern.farthest()) + 1,
            min => u64::from(min) + pattern.state_count() as u64,
        };
        chars.min(self.length.max.into()) * width as u64 + TEXT_SLACK
    }
}
