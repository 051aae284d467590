//! Opening, continuing and closing arrays and objects.

use super::repeats::digest;
use super::{Cursor, Lex, Matched, State};
use crate::algebra::{ExprId, Kind, ShapeId};
use crate::id::Span;
use crate::machine::store::{Candidate, Frame, FrameId};
use crate::program::Progress;

impl Cursor<'_> {
    pub(super) fn open_container(&mut self, kind: Kind, shapes: &[ShapeId]) -> bool {
        let (program, outer) = (self.program, self.frame());
        let mut frame = Frame {
            parent: self.state.frame,
            kind,
            expects: 0,
            depth: outer.depth + 1,
            scalars: outer.scalars,
            ..Frame::ROOT
        };
        let candidates = shapes.iter().map(|&shape| {
            let mut progress = Progress::default();
            if kind == Kind::Object {
                progress = program.object(shape).start.1;
            } else {
                let array = program.array(shape);
                frame.is_unique |= array.is_unique;
                frame.expects |= array.positions[0]
                    .iter()
                    .fold(0, |kinds, choice| kinds | program.nodes()[choice.node].kinds);
            }
            Candidate { shape, value: ExprId::NEVER, words: Span::default(), progress }
        });
        frame.candidates = Span::append(&mut self.store.candidates, candidates);
        if frame.is_unique {
            frame.used = self.store.used.root();
            if !frame.is_tracked() {
                frame.scalars = self.store.used.root();
            }
        }
        self.state.lex = if kind == Kind::Object { Lex::FirstKey } else { Lex::FirstItem };
        self.push_frame(frame);
        true
    }

    /// An object candidate's words.
    #[inline]
    pub(super) fn words(&self, candidate: &Candidate) -> &[u64] {
        match candidate.words {
            span if span.is_empty() => &self.program.object(candidate.shape).start.0,
            span => &self.store.words[span.range()],
        }
    }

    /// The first named slot in `slots` whose key may come next for this candidate.
    #[inline]
    pub(super) fn next_named(
        &self,
        candidate: &Candidate,
        slots: std::ops::Range<usize>,
    ) -> Option<usize> {
        let object = self.program.object(candidate.shape);
        object.next_named(
            self.program.nodes(),
            self.words(candidate),
            candidate.progress,
            self.frame().count,
            slots.start,
            slots.end,
        )
    }

    /// All such slots, in order.
    pub(super) fn allowed_names(
        &self,
        candidate: &Candidate,
        slots: std::ops::Range<usize>,
    ) -> impl Iterator<Item = usize> {
        let allowed = move |from| self.next_named(candidate, from..slots.end);
        std::iter::successors(allowed(slots.start), move |slot| allowed(slot + 1))
    }

    /// The slots of the classes whose keys may come next for this candidate.
    #[inline]
    pub(super) fn open_classes(&self, candidate: &Candidate) -> impl Iterator<Item = usize> {
        self.program.object(candidate.shape).open_classes(
            self.program.nodes(),
            self.words(candidate),
            candidate.progress,
            self.frame().count,
        )
    }

    #[inline]
    pub(super) fn candidates(&self) -> &[Candidate] {
        &self.store.candidates[self.frame().candidates.range()]
    }

    pub(super) fn has_next_key(&self) -> bool {
        self.candidates().iter().any(|candidate| {
            let named = self.program.object(candidate.shape).names.len();
            self.next_named(candidate, 0..named).is_some()
                || self.open_classes(candidate).next().is_some()
        })
    }

    /// Appends what the candidate at `index` becomes once the key of `slot` has come, and gives the
    /// kinds of value that may follow.
    pub(super) fn take_key(&mut self, index: u32, slot: usize) -> u8 {
        let (program, count) = (self.program, self.frame().count + 1);
        let mut candidate = self.store.candidates[index as usize];
        let (object, words) = (program.object(candidate.shape), &mut self.store.words);
        let from = words.len();
        match candidate.words {
            span if span.is_empty() => words.extend(object.start.0.iter().copied()),
            span => span.range().for_each(|at| words.push(words[at])),
        }
        candidate.words = Span::new(from, words.len());
        let (taken, mut kinds) = (object.take(&mut words[from..], candidate.progress, slot), 0);
        for choice in program.nodes().usable(&object.slots[slot].choices) {
            candidate.value = choice.node;
            candidate.progress = taken.with_tally(taken.tally | choice.marks);
            if object.can_finish(program.nodes(), &words[from..], candidate.progress, count) {
                self.store.candidates.push(candidate);
                kinds |= program.nodes()[choice.node].kinds;
            }
        }
        kinds
    }

    /// Begins an array's next item.
    pub(super) fn next_item(&mut self) -> bool {
        let (program, mut frame) = (self.program, *self.frame());
        let candidates = &mut self.store.candidates;
        let from = candidates.len();
        frame.expects = 0;
        for index in frame.candidates.range() {
            let candidate = candidates[index];
            program.array(candidate.shape).next_items(
                program.nodes(),
                frame.count,
                candidate.progress.tally,
                |value, tally| {
                    candidates.push(Candidate {
                        value,
                        progress: candidate.progress.with_tally(tally),
                        ..candidate
                    });
                    frame.expects |= program.nodes()[value].kinds;
                },
            );
        }
        self.state.has_rivals |= frame.is_unique && frame.count > 0;
        self.state.lex = Lex::Value;
        frame.candidates = Span::new(from, candidates.len());
        frame.count = frame.count.saturating_add(1);
        self.push_frame(frame);
        frame.expects != 0
    }

    #[inline]
    fn may_close(&self, candidate: &Candidate) -> bool {
        let frame = self.frame();
        match frame.kind {
            Kind::Object => self.program.object(candidate.shape).may_close(
                self.words(candidate),
                candidate.progress,
                frame.count,
            ),
            _ => {
                self.program.array(candidate.shape).may_close(frame.count, candidate.progress.tally)
            }
        }
    }

    pub(super) fn close_container(&mut self) -> bool {
        let mut matched = Matched::new();
        for candidate in self.candidates() {
            if self.may_close(candidate) {
                matched.push(candidate.shape);
            }
        }
        let frame = self.frame();
        let digest = if frame.is_tracked() { digest((frame.kind, frame.digest)) } else { 0 };
        let State { deepest, longest, .. } = self.state;
        let sizes = if frame.is_tracked() {
            (deepest.max(frame.depth), longest.max(frame.count))
        } else {
            (0, 0)
        };
        self.state.frame = frame.parent;
        (self.state.deepest, self.state.longest) = sizes;
        !matched.is_empty() && self.close_value(&matched, digest)
    }

    /// Tells the frame around a value which shapes it has, in rising order.
    #[inline]
    pub(super) fn close_value(&mut self, matched: &[ShapeId], digest: u64) -> bool {
        self.state.lex =
            if self.state.frame == FrameId::ROOT { Lex::Done } else { Lex::AfterValue };
        // A lone candidate supplied every shape that the value ran.
        let frame = self.frame();
        frame.candidates.len() <= 1 && !frame.is_tracked() || self.sift_candidates(matched, digest)
    }

    fn sift_candidates(&mut self, matched: &[ShapeId], value: u64) -> bool {
        let (program, mut frame) = (self.program, *self.frame());
        let is_repeat = frame.is_unique && !self.store.used.insert(frame.used, [value]);
        if frame.is_tracked() {
            frame.digest = match frame.kind {
                // A sum, since the order of members does not count.
                Kind::Object => frame.digest.wrapping_add(digest((frame.key_digest, value))),
                _ => digest((frame.digest, value)),
            };
            self.state.has_rivals &= self.store.frames[frame.parent.index()].is_tracked();
        }
        let candidates = &mut self.store.candidates;
        let (from, mut verdict) = (candidates.len(), (ExprId::NEVER, false));
        for index in frame.candidates.range() {
            let candidate = candidates[index];
            // Neighbours mostly wait for the same node.
            if verdict.0 != candidate.value {
                let shapes = program.shapes(candidate.value);
                let fits = match matched {
                    _ if shapes.len() <= 4 * matched.len() => {
                        shapes.iter().any(|(_, shape)| matched.binary_search(shape).is_ok())
                    }
                    _ => matched.iter().any(|&shape| {
                        shapes.binary_search(&(program.rule(shape).kind(), shape)).is_ok()
                    }),
                };
                verdict = (candidate.value, fits);
            }
            // Two choices of one shape can overlap and lead to the same place.
            let is_same = |other: &&Candidate| other.shape == candidate.shape;
            let is_new = || {
                candidates[from..]
                    .iter()
                    .rev()
                    .take_while(is_same)
                    .all(|other| other.progress.tally != candidate.progress.tally)
            };
            if verdict.1 && !(is_repeat && program.array(candidate.shape).is_unique) && is_new() {
                candidates.push(candidate);
            }
        }
        frame.candidates = Span::new(from, candidates.len());
        self.push_frame(frame);
        !frame.candidates.is_empty()
    }
}
