//! Runs an [`Outline`] as a set of strands, one for each way of reading the output so far.
//!
//! Invariant: each strand can be finished on its own, repeats inside JSON aside.

use smallvec::SmallVec;

use super::cursor::{Cursor, State};
use super::store::Store;
use super::{ByteSet, Decoded, Partial, Prose, Spelling};
use crate::id::Span;
use crate::language::StateId;
use crate::outline::{NodeId, Outline, Piece};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Strand {
    /// At a node that reads a byte, or at the end.
    At(NodeId),
    /// Before a byte that leads to this node.
    Before(u8, NodeId),
    /// Inside the piece that starts at this node.
    Text(NodeId, Prose, Leave),
    Regex(NodeId, StateId, Partial),
    Json(NodeId, State),
}

/// How long free text may go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Leave {
    AtWill,
    /// A budget has ended it.
    OnceSettled,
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
        self.spread(SmallVec::from([node]), from)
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
        let (before, from) = (strands, self.store.strands.len());
        let bytes = if literal_only { bytes } else { self.skip_within_regex(&mut strands, bytes) };
        for &byte in bytes {
            strands = self.step(strands, byte, literal_only);
            if strands.is_empty() {
                return strands;
            }
        }
        // Free text mostly stays where it is, and then takes no memory.
        if self.store.strands[strands.range()] == self.store.strands[before.range()] {
            self.store.strands.truncate(from);
            return before;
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
                            .map(|edge| edge.1),
                    );
                }
                Strand::Before(next, node) => reached.extend((next == byte).then_some(node)),
                _ if literal_only => {}
                Strand::Text(node, prose, leave) => {
                    reached.extend(self.step_text(node, prose, leave, byte, from))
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

    /// Appends what free text becomes with `byte`. Gives the node after it, if it is settled there.
    fn step_text(
        &mut self,
        node: NodeId,
        prose: Prose,
        leave: Leave,
        byte: u8,
        from: usize,
    ) -> Option<NodeId> {
        let outline = self.outline;
        let (Piece::Text(triggers), exit) = outline.piece_at(node) else { return None };
        let may_come = leave == Leave::AtWill
            || prose.is_continued_by(byte)
            || triggers.settling(prose).next() == Some(byte);
        let prose = triggers.read(prose, byte).filter(|_| may_come)?;
        let is_settled = triggers.is_settled(prose);
        if leave == Leave::AtWill || !is_settled {
            self.add(Strand::Text(node, prose, leave), from);
        }
        if !is_settled && prose.is_between_characters() {
            let sequel = self.start(exit);
            let sequel: SmallVec<_, 4> = self.store.strands.drain(sequel.range()).collect();
            for strand in sequel {
                match strand {
                    Strand::At(node) if node != outline.end => {
                        let edges = outline.nodes[node.index()].bytes.iter().copied();
                        let clear =
                            edges.filter(|&edge| !triggers.can_straddle(prose, outline, edge));
                        clear.for_each(|(byte, next)| self.add(Strand::Before(byte, next), from));
                    }
                    _ => self.add(strand, from),
                }
            }
        }
        is_settled.then_some(exit)
    }

    /// Appends a strand, unless one after `from` is the same but for its round of a repeat. Then
    /// the earlier round stays.
    fn add(&mut self, strand: Strand, from: usize) {
        let nodes = &self.outline.nodes;
        let twin = |node: NodeId| nodes[node.index()].twin.unwrap_or(node);
        for other in &mut self.store.strands[from..] {
            let (ours, theirs) = match (strand, &mut *other) {
                (Strand::Before(byte, ours), Strand::Before(other, theirs)) if byte == *other => {
                    (ours, theirs)
                }
                (Strand::Text(ours, prose, leave), Strand::Text(theirs, at, other))
                    if (prose, leave) == (*at, *other) =>
                {
                    (ours, theirs)
                }
                (Strand::Regex(ours, state, partial), Strand::Regex(theirs, at, part))
                    if (state, partial) == (*at, *part) =>
                {
                    (ours, theirs)
                }
                _ => continue,
            };
            if twin(ours) == twin(*theirs) {
                return *theirs = ours.min(*theirs);
            }
        }
        self.store.strands.push(strand);
    }

    /// Appends the strands that begin at `pending`, and gives all those after `from`.
    fn spread(&mut self, mut pending: SmallVec<NodeId, 16>, from: usize) -> Span {
        let outline = self.outline;
        // By twin, the earliest node.
        let mut seen = SmallVec::<(NodeId, NodeId), 32>::new();
        pending.sort_unstable_by(|first, second| second.cmp(first));
        while let Some(id) = pending.pop() {
            let twin = outline.nodes[id.index()].twin.unwrap_or(id);
            match seen.binary_search_by_key(&twin, |&(twin, _)| twin) {
                Ok(place) if seen[place].1 <= id => continue,
                Ok(place) => seen[place].1 = id,
                Err(place) => seen.insert(place, (twin, id)),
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
                    self.add(Strand::Text(id, triggers.empty(), Leave::AtWill), from);
                    pending.push(exit);
                }
            }
        }
        Span::new(from, self.store.strands.len())
    }

    pub(super) fn is_live(&mut self, strands: Span) -> bool {
        strands.range().any(|index| self.is_strand_live(self.store.strands[index]))
    }

    pub(super) fn is_strand_live(&mut self, strand: Strand) -> bool {
        self.cursor(strand).is_none_or(|mut cursor| cursor.is_live())
    }

    pub(super) fn next_bytes(&mut self, strands: Span) -> ByteSet {
        let mut bytes = ByteSet::default();
        for index in strands.range() {
            match self.store.strands[index] {
                Strand::At(node) => {
                    bytes.extend(self.outline.nodes[node.index()].bytes.iter().map(|edge| edge.0))
                }
                Strand::Before(byte, _) => bytes.extend([byte]),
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
}
