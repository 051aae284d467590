//! Weighs a program's keys and scalars in tokens, with a scale that the caller brings.

use std::sync::Arc;

use super::finishes::Finishes;
use super::{Cost, Program, Rule, TextRule};
use crate::algebra::{ExprId, ShapeId};
use crate::machine::{ByteSet, write_cheapest};
use crate::options::Whitespace;

/// The bytes that finish half a character in its shortest spelling, and a few that tell a text from
/// those before it.
pub(super) const TEXT_SLACK: Cost = 5;
/// Longer values, and longer lists of strings, count a token for each byte.
const LONGEST_WEIGHED: usize = 256;
const MOST_WEIGHED: usize = 32;
/// So do the texts of a program that come after this many places.
const MOST_PLACES: usize = 1 << 15;
/// The cost of `[]` and `{}`.
const EMPTY: Cost = 2;

/// Counts texts in the tokens of a vocabulary.
pub trait Scale {
    /// The fewest tokens that spell `text`, and never more than its bytes.
    fn weigh(&mut self, text: &[u8]) -> Weight;

    /// [`TextRule::weigh_finishes`] with this scale, which is worth keeping between programs.
    fn finishes(&mut self, rule: &TextRule) -> Arc<[u32]>;
}

/// How far one token of a vocabulary can go. Each field may overstate that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// The most containers that a token opens.
    pub opens: u32,
    /// The most that it opens up to and with an object.
    pub braces: u32,
    /// The bytes that a token holds before a quote.
    pub quoted: ByteSet,
    /// The bytes that a token holds first in a key, after the comma or brace and the quote.
    pub leading: ByteSet,
    /// Whether a token goes on from there to the key's colon.
    pub passes_keys: bool,
    /// The most bytes that a token leaves missing of a character, after a quote.
    pub split: u32,
    /// Whether a token holds `\ud8` or the like, and so may begin a pair of surrogates.
    pub begins_pairs: bool,
}

/// The tokens that a text takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    /// From its start.
    pub whole: u64,
    /// From the worst place in it.
    pub rest: u64,
}

impl Weight {
    /// A token for each of so many bytes.
    pub(super) fn of_bytes(bytes: u64) -> Self {
        Self { whole: bytes, rest: bytes }
    }
}

pub(super) struct Weigher<'a> {
    program: &'a Program,
    /// Without one, each byte is a token.
    scale: Option<&'a mut dyn Scale>,
    /// The punctuation before a key and after it, and its weights.
    around: [&'static [u8]; 2],
    pub(super) weights: [Cost; 2],
    /// Whether a closing bracket or quote adds no token to the punctuation after it.
    pub(super) joins: bool,
    /// For an array and an object that hold something: the tokens from the bracket to the first
    /// value or key, and how many are saved between two keys.
    pub(super) openings: [(Cost, Cost); 2],
    spare_places: usize,
    /// By shape, the answers of [`Self::small_value`].
    values: Vec<Option<(Cost, Cost)>>,
    text: Vec<u8>,
}

impl<'a> Weigher<'a> {
    pub(super) fn new(program: &'a Program, scale: Option<&'a mut dyn Scale>) -> Self {
        let around: [&[u8]; 2] = match program.whitespace {
            Whitespace::Spaced => [b", \"", b"\": "],
            _ => [b",\"", b"\":"],
        };
        let mut weigher = Self {
            program,
            scale,
            around,
            weights: [0; 2],
            joins: false,
            openings: [(0, 0); 2],
            spare_places: MOST_PLACES,
            values: vec![None; program.rules.len()],
            text: Vec::new(),
        };
        weigher.weights = around.map(|text| weigher.weigh(text).whole);
        let (before, comma) = (around[0], &around[0][..around[0].len() - 1]);
        weigher.joins = [b"]", b"}", comma, before].into_iter().all(|next| {
            [b"]", b"}", b"\""].into_iter().all(|last| weigher.saving(&[last, next]) > 0)
        });
        weigher.openings = [&b"["[..], b"{\""].map(|start| {
            let saving = weigher.saving(&[around[1], start]) + Cost::from(weigher.joins);
            (weigher.weigh(start).whole, saving)
        });
        weigher
    }

    /// The tokens that are saved by spelling `pieces` together.
    fn saving(&mut self, pieces: &[&[u8]]) -> Cost {
        let apart: Cost = pieces.iter().map(|piece| self.weigh(piece).whole).sum();
        apart.saturating_sub(self.weigh(&pieces.concat()).whole)
    }

    pub(super) fn weigh(&mut self, text: &[u8]) -> Weight {
        self.scale.as_mut().map_or(Weight::of_bytes(text.len() as u64), |scale| scale.weigh(text))
    }

    /// The cheapest value of `node`, if it is short and holds no other: its tokens, and how many
    /// are saved by spelling it together with the punctuation between two keys.
    pub(super) fn small_value(&mut self, node: ExprId) -> Option<(Cost, Cost)> {
        let (program, mut text) = (self.program, std::mem::take(&mut self.text));
        let (shape, cost) = (program.nodes[node].cheapest, program.nodes[node].cost);
        let is_container = matches!(program.rule(shape), Rule::Array(_) | Rule::Object(_));
        if self.values[shape.index()].is_none()
            && (cost <= EMPTY || !is_container)
            && write_cheapest(program, node, &mut text, LONGEST_WEIGHED)
        {
            let (alone, [before, after]) = (self.weigh(&text).whole, self.around);
            text.splice(..0, after.iter().copied());
            text.extend_from_slice(before);
            let apart = alone + self.weights[0] + self.weights[1];
            let saving = apart.saturating_sub(self.weigh(&text).whole);
            self.values[shape.index()] = Some((alone, saving));
        }
        self.text = text;
        self.values[shape.index()]
    }

    /// The rest of a string, key, number or word of `shape`, without a text's closing quote.
    pub(super) fn finishes(&mut self, shape: ShapeId) -> Finishes {
        let program = self.program;
        Finishes::Anywhere(match program.rule(shape) {
            Rule::Unreached | Rule::Array(_) | Rule::Object(_) => 0,
            Rule::Word(kind) => self.weigh(crate::machine::word(*kind)).rest,
            Rule::Number(set) => set.longest_completion() as Cost,
            Rule::Text(rule) => return self.text_finishes(rule),
            Rule::Literals(all) => {
                let rest = |text: &[u8]| match all.len() {
                    ..=MOST_WEIGHED => self.weigh(text).rest,
                    _ => text.len() as Cost,
                };
                all.range().map(|index| program.literals.get(index)).map(rest).max().unwrap_or(0)
            }
        })
    }

    fn text_finishes(&mut self, rule: &TextRule) -> Finishes {
        let places = rule.places().filter(|&places| places <= self.spare_places);
        match (places, &mut self.scale) {
            (Some(places), Some(scale)) => {
                self.spare_places -= places;
                Finishes::ByPlace(scale.finishes(rule))
            }
            _ => Finishes::Anywhere(rule.longest_completion()),
        }
    }
}
