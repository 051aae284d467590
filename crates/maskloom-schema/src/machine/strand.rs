//! Runs an [`Outline`] as a set of strands, one for each way of reading the output so far.
//!
//! Invariant: each strand can be finished on its own, repeats inside JSON aside.

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton as _, StateID};
use smallvec::SmallVec;

use super::cursor::{Completion, Cursor, Phrases, State, finish_text};
use super::store::Store;
use super::{ByteSet, Decoded, Partial, Spelling};
use crate::id::Span;
use crate::language::StateId;
use crate::outline::{NodeId, Outline, Piece, Step, Triggers};

#[derive(Clone, Copy, Debug)]
pub(super) enum Strand {
    /// At a node that reads a byte, or at the end.
    At(NodeId),
    /// Inside the piece that starts at this node.
    Text(NodeId, StateID),
    Regex(NodeId, StateId, Partial),
    Json(NodeId, State),
}

/// How far free text has come into its triggers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TriggerState(pub(super) StateID);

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
}

/// An outline with the store that its strands live in.
pub(super) struct Weave<'a> {
    pub(super) outline: &'a Outline,
    pub(super) store: &'a mut Store,
}

impl Outline {
    /// The piece that starts at `node`, and the node after it.
    pub(super) fn piece_at(&self, node: NodeId) -> (&Piece, NodeId) {
        let (piece, exit) =
            self.nodes[node.index()].piece.expect("a strand inside a piece names its node");
        (&self.pieces[piece], exit)
    }
}

impl<'a> Weave<'a> {
    /// The strands that begin at `node`.
    pub(super) fn start(&mut self, node: NodeId) -> Span {
        let from = self.store.strands.len();
        self.spread(SmallVec::from_slice(&[node]), from)
    }

    /// The cursor of a strand inside a JSON value.
    pub(super) fn cursor(&mut self, strand: Strand) -> Option<Cursor<'_>> {
        let Strand::Json(node, state) = strand else { return None };
        let (Piece::Json(program), _) = self.outline.piece_at(node) else { return None };
        Some(Cursor { program, store: self.store, state })
    }

    /// The strands after `bytes`. With `literal_only`, pieces may not read them.
    pub(super) fn read(&mut self, mut strands: Span, bytes: &[u8], literal_only: bool) -> Span {
        if !literal_only && let Some(after) = self.read_within_json(strands, bytes) {
            return after;
        }
        let from = self.store.strands.len();
        let bytes = if literal_only { bytes } else { self.skip_within_regex(&mut strands, bytes) };
        for &byte in bytes {
            strands = self.step(strands, byte, literal_only);
            if strands.is_empty() {
                return strands;
            }
        }
        // No checkpoint names the sets between the bytes, so only the last one is kept.
        if strands.start as usize > from {
            self.store.strands.drain(from..strands.start as usize);
            strands = Span::new(from, from + strands.len());
        }
        strands
    }

    /// As [`Self::read`], if the one strand is in a JSON container that the bytes do not close.
    #[inline]
    fn read_within_json(&mut self, strands: Span, bytes: &[u8]) -> Option<Span> {
        let [strand @ Strand::Json(node, _)] = self.store.strands[strands.range()] else {
            return None;
        };
        let mut cursor = self.cursor(strand).filter(|cursor| cursor.nesting() > 0)?;
        let (here, is_read) = (cursor.save(), cursor.read(bytes));
        if cursor.state.is_done() {
            cursor.restore(&here);
            return None;
        }
        let after = is_read.then_some(Strand::Json(node, cursor.state));
        Some(Span::append(&mut self.store.strands, after))
    }

    /// If the one strand is in a regex, moves it past the ASCII bytes after which it is still alone.
    /// Gives the other bytes, and always the last.
    #[inline]
    fn skip_within_regex<'b>(&mut self, strands: &mut Span, mut bytes: &'b [u8]) -> &'b [u8] {
        if let [Strand::Regex(node, mut state, Partial::None)] = self.store.strands[strands.range()]
            && let (Piece::Regex(rule), _) = self.outline.piece_at(node)
        {
            let language = rule.language();
            while let [byte @ ..0x80, ref rest @ ..] = *bytes
                && !rest.is_empty()
                && let [next] = *language.targets(state, language.class_of(byte.into()))
                && !language.is_accepting(next)
            {
                (state, bytes) = (next, rest);
            }
            *strands =
                Span::append(&mut self.store.strands, [Strand::Regex(node, state, Partial::None)]);
        }
        bytes
    }

    fn step(&mut self, strands: Span, byte: u8, literal_only: bool) -> Span {
        let (outline, from) = (self.outline, self.store.strands.len());
        let mut reached = SmallVec::new();
        for index in strands.range() {
            match self.store.strands[index] {
                Strand::At(node) => {
                    reached.extend(
                        outline.nodes[node.index()]
                            .bytes
                            .iter()
                            .filter(|edge| edge.0 == byte)
                            .map(|edge| edge.1)
                            .filter(|to| literal_only || !outline.nodes[to.index()].is_sealed),
                    );
                }
                _ if literal_only => {}
                Strand::Text(node, state) => {
                    if let (Piece::Text(triggers), exit) = outline.piece_at(node)
                        && let Some(next) = triggers.after(TriggerState(state), byte)
                    {
                        self.add(Strand::Text(node, next.0), from);
                        reached.push(exit);
                    }
                }
                Strand::Regex(node, state, partial) => {
                    let (Piece::Regex(rule), exit) = outline.piece_at(node) else { continue };
                    match partial.push(byte, Spelling::Raw) {
                        Decoded::Char(c) => {
                            for target in rule.after(state, rule.language().class_of(c), 0) {
                                self.add(Strand::Regex(node, target, Partial::None), from);
                                reached.extend(rule.accepts(target, 0).then_some(exit));
                            }
                        }
                        Decoded::Part(next)
                            if next
                                .outcomes()
                                .into_iter()
                                .any(|range| rule.admits(state, range, 0)) =>
                        {
                            self.add(Strand::Regex(node, state, next), from);
                        }
                        _ => {}
                    }
                }
                strand @ Strand::Json(node, _) => {
                    let Some(mut cursor) = self.cursor(strand) else { continue };
                    if cursor.step(byte) {
                        reached.extend(
                            cursor
                                .state
                                .is_complete(cursor.program, cursor.store)
                                .then_some(outline.piece_at(node).1),
                        );
                        let state = cursor.state;
                        self.store
                            .strands
                            .extend((!state.is_done()).then_some(Strand::Json(node, state)));
                    }
                }
            }
        }
        self.spread(reached, from)
    }

    /// Appends a strand unless an equal one stands after `from`.
    fn add(&mut self, strand: Strand, from: usize) {
        let is_same = |other: &Strand| match (strand, *other) {
            (Strand::Text(node, state), Strand::Text(other, at)) => (node, state) == (other, at),
            (Strand::Regex(node, state, partial), Strand::Regex(other, at, part)) => {
                (node, state, partial) == (other, at, part)
            }
            _ => false,
        };
        if !self.store.strands[from..].iter().any(is_same) {
            self.store.strands.push(strand);
        }
    }

    /// Appends the strands that begin at `pending`, and gives all those after `from`.
    fn spread(&mut self, mut pending: SmallVec<[NodeId; 16]>, from: usize) -> Span {
        let outline = self.outline;
        let mut seen = SmallVec::<[NodeId; 32]>::new();
        while let Some(id) = pending.pop() {
            match seen.binary_search(&id) {
                Ok(_) => continue,
                Err(place) => seen.insert(place, id),
            }
            let node = &outline.nodes[id.index()];
            if !node.bytes.is_empty() || id == outline.end {
                self.store.strands.push(Strand::At(id));
            }
            pending.extend(node.jumps.iter().rev().copied());
            let Some((piece, exit)) = node.piece else { continue };
            match &outline.pieces[piece] {
                Piece::Json(program) => {
                    self.store.strands.push(Strand::Json(id, State::start(program)))
                }
                Piece::Regex(rule) => {
                    self.add(Strand::Regex(id, StateId::START, Partial::None), from);
                    pending.extend(rule.accepts(StateId::START, 0).then_some(exit));
                }
                Piece::Text(triggers) => {
                    self.add(Strand::Text(id, triggers.start().0), from);
                    pending.push(exit);
                }
            }
        }
        Span::new(from, self.store.strands.len())
    }

    pub(super) fn is_live(&mut self, strands: Span) -> bool {
        strands.range().any(|index| self.is_strand_live(self.store.strands[index]))
    }

    fn is_strand_live(&mut self, strand: Strand) -> bool {
        self.cursor(strand).is_none_or(|mut cursor| cursor.is_live())
    }

    pub(super) fn next_bytes(&mut self, strands: Span) -> ByteSet {
        let mut bytes = ByteSet::default();
        for index in strands.range() {
            match self.store.strands[index] {
                Strand::At(node) => {
                    bytes.extend(self.outline.nodes[node.index()].bytes.iter().map(|edge| edge.0))
                }
                Strand::Regex(node, state, Partial::None)
                    if let (Piece::Regex(rule), _) = self.outline.piece_at(node) =>
                {
                    bytes.add_starts(rule.language(), state, Spelling::Raw);
                }
                strand => match self.cursor(strand) {
                    Some(cursor) => bytes = bytes | cursor.next_bytes(),
                    None => return ByteSet::ALL,
                },
            }
        }
        bytes
    }

    /// Appends the shortest of the strands' completions. In free text it is that text's own, which
    /// is the same after every token that the text can hold.
    pub(super) fn complete(
        &mut self,
        mut strands: Span,
        phrases: &mut Phrases,
        out: &mut Vec<u8>,
        limit: usize,
    ) -> Completion {
        if let Some(text) =
            strands.range().find(|&index| matches!(self.store.strands[index], Strand::Text(..)))
        {
            strands = Span::new(text, text + 1);
        }
        let mut best: Option<(Vec<u8>, Completion)> = None;
        for index in strands.range() {
            let (strand, mut text) = (self.store.strands[index], Vec::new());
            if self.is_strand_live(strand) {
                let limit = best.as_ref().map_or(limit, |(best, _)| best.len());
                let found = self.complete_strand(strand, phrases, &mut text, limit);
                if text.len() < limit + usize::from(best.is_none()) {
                    best = Some((text, found));
                }
            }
        }
        let Some((text, found)) = best else { return Completion::TooLong };
        out.extend(text);
        found
    }

    fn complete_strand(
        &mut self,
        mut strand: Strand,
        phrases: &mut Phrases,
        out: &mut Vec<u8>,
        limit: usize,
    ) -> Completion {
        let mut first = None;
        loop {
            let found = self
                .cursor(strand)
                .map_or(Completion::Found, |mut cursor| cursor.complete(phrases, out, limit));
            let found = *first.get_or_insert(found);
            let mut node = match strand {
                Strand::At(node) => node,
                Strand::Text(node, _) | Strand::Json(node, _) => self.outline.piece_at(node).1,
                Strand::Regex(node, state, partial) => {
                    let (piece, exit) = self.outline.piece_at(node);
                    if let Piece::Regex(rule) = piece {
                        finish_text(rule, state, 1, partial, Spelling::Raw, out, limit);
                    }
                    exit
                }
            };
            strand = loop {
                let Some((step, next)) =
                    self.outline.nodes[node.index()].onward.filter(|_| out.len() <= limit)
                else {
                    return found;
                };
                match step {
                    Step::Byte(byte) => out.push(byte),
                    Step::Piece(piece)
                        if let Piece::Json(program) = &self.outline.pieces[piece] =>
                    {
                        break Strand::Json(node, State::start(program));
                    }
                    Step::Piece(piece) if let Piece::Regex(_) = &self.outline.pieces[piece] => {
                        break Strand::Regex(node, StateId::START, Partial::None);
                    }
                    Step::Piece(_) | Step::Jump => {}
                }
                node = next;
            };
        }
    }
}
