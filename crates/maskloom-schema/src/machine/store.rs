//! The memory of one sequence.
//!
//! Invariant: nothing in the store is ever changed, only appended. A position is therefore a few
//! indices that can be copied, and going back to it is cutting the arenas to their old lengths.

use super::strand::Strand;
use super::used::{Known, Used};
use crate::algebra::{ExprId, Kind, ShapeId};
use crate::id::{Span, id};
use crate::language::StateId;
use crate::program::Progress;

id! {
    /// A frame in a [`Store`].
    FrameId
}

impl FrameId {
    /// The frame around the root value.
    pub(super) const ROOT: Self = Self(0);
}

/// An open array or object, as it stands after its last comma or key.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub(super) parent: FrameId,
    /// `Null` for the frame around the root.
    pub(super) kind: Kind,
    /// The kinds that the next value may have, and perhaps more.
    pub(super) expects: u8,
    /// Whether a candidate is an array of unique items.
    pub(super) is_unique: bool,
    pub(super) depth: u32,
    /// The items or members that have begun.
    pub(super) count: u32,
    pub(super) candidates: Span,
    /// An object's unnamed keys, or the digests of an array's unique items.
    pub(super) used: Known,
    /// The strings, numbers and unnamed keys that have come in the outermost array of unique items around here.
    pub(super) scalars: Known,
    /// Under such an array: a hash of the finished contents, and of the key that awaits its value.
    pub(super) digest: u64,
    pub(super) key_digest: u64,
}

impl Frame {
    pub(super) const ROOT: Self = Self {
        parent: FrameId::ROOT,
        kind: Kind::Null,
        expects: u8::MAX,
        is_unique: false,
        depth: 0,
        count: 0,
        candidates: Span { start: 0, end: 0 },
        used: Known::NONE,
        scalars: Known::NONE,
        digest: 0,
        key_digest: 0,
    };

    /// Whether the values in here are compared with others.
    #[inline]
    pub(super) fn is_tracked(&self) -> bool {
        self.scalars != Known::NONE
    }
}

/// A shape that an open container may still turn out to have.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) shape: ShapeId,
    /// What the present item or member must be for this candidate to stay.
    pub(super) value: ExprId,
    /// An object's words; empty while they are the rule's first ones.
    pub(super) words: Span,
    pub(super) progress: Progress,
}

/// A shape that an open string or number may still turn out to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Thread {
    Number(ShapeId),
    /// A value's listed strings.
    Literals {
        shape: ShapeId,
        left: Span,
    },
    /// A candidate's named keys. If none of them may come, the thread only keeps a class from
    /// taking one for its own.
    Names {
        candidate: u32,
        left: Span,
        is_live: bool,
    },
    /// A value's text, or with an owner the class `slot` of a candidate's keys.
    Text {
        shape: ShapeId,
        state: StateId,
        owner: Option<(u32, u32)>,
    },
}

impl Thread {
    /// The same text thread in another state.
    #[inline]
    pub(super) fn at(mut self, next: StateId) -> Self {
        if let Self::Text { state, .. } = &mut self {
            *state = next;
        }
        self
    }
}

/// The arenas.
#[derive(Debug)]
pub(super) struct Store {
    pub(super) frames: Vec<Frame>,
    pub(super) candidates: Vec<Candidate>,
    pub(super) words: Vec<u64>,
    pub(super) threads: Vec<Thread>,
    /// The text of numbers, keys and strings that are compared.
    pub(super) bytes: Vec<u8>,
    pub(super) used: Used,
    pub(super) strands: Vec<Strand>,
    /// The free strings that were ever opened. It is not rewound.
    pub(super) serial: u32,
    /// The longest text that `bytes` ever held. It is not rewound either.
    pub(super) longest_text: usize,
}

/// The lengths of the arenas.
#[derive(Clone, Copy, Debug)]
pub(super) struct Marks([u32; 7]);

impl Store {
    /// A store in which a document of some thousand tokens needs no further allocation.
    pub(super) fn new() -> Self {
        let mut frames = Vec::with_capacity(1024);
        frames.push(Frame::ROOT);
        Self {
            frames,
            candidates: Vec::with_capacity(1024),
            words: Vec::with_capacity(4096),
            threads: Vec::with_capacity(4096),
            bytes: Vec::with_capacity(16384),
            used: Used::with_capacity(2048),
            strands: Vec::new(),
            serial: 0,
            longest_text: 0,
        }
    }

    #[inline]
    pub(super) fn marks(&self) -> Marks {
        let Self { frames, candidates, words, threads, bytes, used, strands, .. } = self;
        Marks(
            [
                frames.len(),
                candidates.len(),
                words.len(),
                threads.len(),
                bytes.len(),
                used.len(),
                strands.len(),
            ]
            .map(|len| len as u32),
        )
    }

    #[inline]
    pub(super) fn rewind(&mut self, marks: &Marks) {
        let [frames, candidates, words, threads, bytes, used, strands] =
            marks.0.map(|len| len as usize);
        self.frames.truncate(frames);
        self.candidates.truncate(candidates);
        self.words.truncate(words);
        self.threads.truncate(threads);
        self.bytes.truncate(bytes);
        self.used.truncate(used);
        self.strands.truncate(strands);
    }

    /// The text with more bytes. It is copied only if something else was appended since.
    #[inline]
    pub(super) fn extend(&mut self, text: Span, bytes: &[u8]) -> Span {
        if !text.is_empty() && text.end as usize != self.bytes.len() {
            self.bytes.extend_from_within(text.range());
        }
        self.bytes.extend_from_slice(bytes);
        self.longest_text = self.longest_text.max(text.len() + bytes.len());
        Span::new(self.bytes.len() - text.len() - bytes.len(), self.bytes.len())
    }
}

impl Clone for Store {
    /// Unlike a derived clone, it keeps room to go on.
    fn clone(&self) -> Self {
        let mut copy = Self::new();
        copy.frames.clone_from(&self.frames);
        copy.candidates.clone_from(&self.candidates);
        copy.words.clone_from(&self.words);
        copy.threads.clone_from(&self.threads);
        copy.bytes.clone_from(&self.bytes);
        copy.used.copy_from(&self.used);
        copy.strands.clone_from(&self.strands);
        Self { serial: self.serial, longest_text: self.longest_text, ..copy }
    }
}
