//! Strings and keys.

use super::repeats::{KEY, digest};
use super::{Cursor, Lex, Matched};
use crate::algebra::{Kind, ShapeId};
use crate::id::Span;
use crate::language::StateId;
use crate::machine::store::{Candidate, Thread};
use crate::machine::{Decoded, Known, Partial, Spelling};
use crate::program::{Rule, TextRule};

/// Whether a byte is a whole character that stands for itself.
#[inline]
pub(super) fn is_plain(byte: u8) -> bool {
    (0x20..0x80).contains(&byte) && byte != b'"' && byte != b'\\'
}

impl Cursor<'_> {
    pub(super) fn open_string(&mut self, shapes: &[ShapeId]) -> bool {
        let program = self.program;
        let threads = shapes.iter().map(|&shape| match *program.rule(shape) {
            Rule::Literals(left) => Thread::Literals { shape, left },
            _ => Thread::Text { shape, state: StateId::START, owner: None },
        });
        let threads = Span::append(&mut self.store.threads, threads);
        let scalars = self.frame().scalars;
        let known =
            if self.state.has_rivals { self.store.used.after(scalars, b'"') } else { Known::NONE };
        self.begin_text(Lex::String, threads, known);
        if let ([shape], false) = (shapes, self.state.is_recorded)
            && let Rule::Text(TextRule { pattern: None, length, .. }) = program.rule(*shape)
        {
            self.store.serial = self.store.serial.wrapping_add(1);
            (self.state.free_chars, self.state.serial) = (length.max, self.store.serial);
        }
        true
    }

    pub(super) fn open_key(&mut self) -> bool {
        let from = self.store.threads.len();
        for index in self.frame().candidates.range() {
            let (candidate, owner) = (self.store.candidates[index], index as u32);
            let object = self.program.object(candidate.shape);
            let mut classes = smallvec::SmallVec::<usize, 4>::new();
            self.open_classes(&candidate).for_each(|slot| classes.push(slot));
            let is_live = self.next_named(&candidate, 0..object.names.len()).is_some();
            if is_live || !classes.is_empty() && !object.names.is_empty() {
                self.store.threads.push(Thread::Names {
                    candidate: owner,
                    left: object.names,
                    is_live,
                });
            }
            // A thread that never closes. It tells masks that the classes leave no content out.
            if object.takes_any_key && classes.len() == object.classes.len() {
                self.store.threads.push(Thread::Text {
                    shape: ShapeId::whole(Kind::String),
                    state: StateId::START,
                    owner: None,
                });
            }
            for slot in classes {
                let shape = object.classes[slot - object.names.len()].keys;
                self.store.threads.push(Thread::Text {
                    shape,
                    state: StateId::START,
                    owner: Some((owner, slot as u32)),
                });
            }
        }
        self.begin_text(Lex::Key, Span::new(from, self.store.threads.len()), self.frame().used);
        !self.state.threads.is_empty()
    }

    #[inline]
    fn begin_text(&mut self, lex: Lex, threads: Span, known: Known) {
        self.state.is_recorded = lex == Lex::Key || self.frame().is_tracked();
        let state = &mut self.state;
        (state.lex, state.threads, state.known, state.text) =
            (lex, threads, known, Span::default());
        (state.depth, state.chars, state.free_chars) = (0, 0, 0);
    }

    /// How a text of this rule may be spelled here.
    #[inline]
    pub(super) fn spelling(&self, rule: &TextRule) -> Spelling {
        if rule.pattern.is_none() && !self.state.is_recorded {
            Spelling::Any
        } else {
            Spelling::Shortest
        }
    }

    /// The first slot among the names `left` whose key may come next for this candidate.
    #[inline]
    pub(super) fn allowed_name(&self, candidate: &Candidate, left: Span) -> Option<usize> {
        let first = self.program.object(candidate.shape).names.start;
        self.next_named(candidate, (left.start - first) as usize..(left.end - first) as usize)
    }

    #[inline]
    pub(super) fn string_byte(&mut self, byte: u8) -> bool {
        match (self.state.partial, byte) {
            (Partial::None, b'"') => self.close_string(self.state.threads, true),
            (Partial::None, _) if is_plain(byte) => self.plain_run(&[byte]),
            _ => self.other_byte(byte),
        }
    }

    /// Reads plain bytes between two characters. Each thread takes them all at once.
    #[inline]
    pub(super) fn plain_run(&mut self, run: &[u8]) -> bool {
        let chars = self.state.chars.saturating_add(run.len() as u32);
        if self.state.free_chars > 0 {
            self.state.chars = chars;
            return chars <= self.state.free_chars;
        }
        let is_forked = |thread: &Thread| match *thread {
            Thread::Text { shape, .. } => !self.program.text(shape).language().is_deterministic(),
            _ => false,
        };
        if self.threads().iter().any(is_forked) {
            return run.iter().all(|&byte| self.other_byte(byte));
        }
        self.state.chars = chars;
        self.advance_threads(run, |this, rule, state, _, thread| {
            let end = rule.pattern.as_ref().map_or(Some(state), |pattern| {
                run.iter().try_fold(state, |state, &byte| pattern.next(state, byte.into()))
            });
            let end = end.filter(|&end| rule.to_finish(end, chars).is_some());
            end.map(|end| this.store.threads.push(thread.at(end))).is_some()
        })
    }

    #[inline(never)]
    fn other_byte(&mut self, byte: u8) -> bool {
        let before = self.state.partial;
        let decoded = before.push(byte, Spelling::Any);
        self.state.partial = match decoded {
            Decoded::Char(_) => Partial::None,
            Decoded::Part(partial) => partial,
            Decoded::Quote | Decoded::Invalid => return false,
        };
        let is_escape = !matches!(before, Partial::None | Partial::Utf8 { .. });
        let is_shortest = !is_escape || before.push(byte, Spelling::Shortest) != Decoded::Invalid;
        // A character counts from its first byte, so none is begun that cannot fit.
        self.state.chars = self.state.chars.saturating_add((before == Partial::None).into());
        if self.state.free_chars > 0 {
            return self.state.chars <= self.state.free_chars;
        }
        self.advance_threads(&[byte], |this, rule, state, from, thread| {
            (is_shortest || this.spelling(rule) == Spelling::Any)
                && this.advance_text(rule, state, decoded, from, |state| thread.at(state))
        })
    }

    /// Moves every thread past `bytes`. `advance_text` appends what a text thread becomes, given
    /// where the new threads start, and says whether that is anything.
    #[inline]
    fn advance_threads(
        &mut self,
        bytes: &[u8],
        advance_text: impl Fn(&mut Self, &TextRule, StateId, usize, Thread) -> bool,
    ) -> bool {
        let (program, threads, depth) = (self.program, self.state.threads, self.state.depth);
        let (from, mut is_live) = (self.store.threads.len(), false);
        for index in threads.range() {
            match self.store.threads[index] {
                thread @ Thread::Text { shape, state, .. } => {
                    is_live |= advance_text(self, program.text(shape), state, from, thread)
                }
                Thread::Literals { shape, left } => {
                    let left = program.literals().narrow(left, depth, bytes);
                    if !left.is_empty() {
                        is_live = true;
                        self.store.threads.push(Thread::Literals { shape, left });
                    }
                }
                Thread::Names { candidate, left: all, is_live: was_live } => {
                    let left = program.literals().narrow(all, depth, bytes);
                    if !left.is_empty() {
                        let stays = was_live
                            && (left == all
                                || self
                                    .allowed_name(&self.store.candidates[candidate as usize], left)
                                    .is_some());
                        is_live |= stays;
                        self.store.threads.push(Thread::Names { candidate, left, is_live: stays });
                    }
                }
                Thread::Number(_) => {}
            }
        }
        self.state.threads = Span::new(from, self.store.threads.len());
        self.state.depth = depth.wrapping_add(bytes.len() as u32);
        if self.state.is_recorded {
            self.state.text = self.store.extend(self.state.text, bytes);
            self.state.known = self.store.used.after_all(self.state.known, bytes);
        }
        is_live
    }

    /// Appends the threads that follow one in `state`, unless they stand after `from` already.
    #[inline]
    fn advance_text(
        &mut self,
        rule: &TextRule,
        state: StateId,
        decoded: Decoded,
        from: usize,
        thread: impl Fn(StateId) -> Thread,
    ) -> bool {
        let (chars, threads) = (self.state.chars, &mut self.store.threads);
        let stays = match (&rule.pattern, decoded) {
            (None, _) => chars <= rule.length.max,
            (Some(pattern), Decoded::Char(c)) => {
                let mut is_live = false;
                for target in rule.after(state, pattern.class_of(c), chars) {
                    is_live = true;
                    if pattern.is_deterministic() || !threads[from..].contains(&thread(target)) {
                        threads.push(thread(target));
                    }
                }
                return is_live;
            }
            (Some(_), _) => self
                .state
                .partial
                .outcomes()
                .into_iter()
                .any(|range| rule.admits(state, range, chars)),
        };
        if stays {
            threads.push(thread(state));
        }
        stays
    }

    /// Ends the string for `threads`. Unless `is_real`, a text thread is taken to have matched
    /// something that is neither named nor used, and nothing is remembered of it.
    pub(super) fn close_string(&mut self, threads: Span, is_real: bool) -> bool {
        if self.state.lex == Lex::Key {
            return self.close_key(threads, is_real);
        }
        let (program, state) = (self.program, self.state);
        let mut matched = Matched::new();
        for thread in &self.store.threads[threads.range()] {
            match *thread {
                Thread::Text { shape, state: at, .. }
                    if !is_real || program.text(shape).accepts(at, state.chars) =>
                {
                    matched.push(shape)
                }
                Thread::Literals { shape, left }
                    if !program.literals().narrow(left, state.depth, b"\"").is_empty() =>
                {
                    matched.push(shape)
                }
                _ => {}
            }
        }
        let mut value = u64::MAX;
        if state.is_recorded && !matched.is_empty() {
            let (scalars, store) = (self.frame().scalars, &mut *self.store);
            let text = &store.bytes[state.text.range()];
            let quoted = b"\"".iter().chain(text).chain(b"\"").map(|&byte| byte.into());
            self.state.has_rivals &= is_real && !store.used.insert(scalars, quoted);
            value = if is_real { digest((Kind::String, text)) } else { value };
        }
        !matched.is_empty() && self.close_value(&matched, value)
    }

    fn close_key(&mut self, threads: Span, is_real: bool) -> bool {
        let (program, state, mut frame) = (self.program, self.state, *self.frame());
        let is_repeat = is_real && self.store.used.after(state.known, b'"') != Known::NONE;
        let from = self.store.candidates.len();
        // The candidate whose key is placed: a named key belongs to no class, and classes are
        // disjoint.
        let (mut placed, mut is_unnamed) = (None, false);
        frame.expects = 0;
        for index in threads.range() {
            match self.store.threads[index] {
                Thread::Names { candidate, left, is_live } => {
                    let name = program.literals().narrow(left, state.depth, b"\"");
                    if !name.is_empty() {
                        placed = Some(candidate);
                        if is_live
                            && let Some(slot) =
                                self.allowed_name(&self.store.candidates[candidate as usize], name)
                        {
                            frame.expects |= self.take_key(candidate, slot);
                        }
                    }
                }
                Thread::Text { shape, state: at, owner: Some((candidate, slot)) }
                    if !is_repeat
                        && placed != Some(candidate)
                        && (!is_real || program.text(shape).accepts(at, state.chars)) =>
                {
                    (placed, is_unnamed) = (Some(candidate), true);
                    frame.expects |= self.take_key(candidate, slot as usize);
                }
                _ => {}
            }
        }
        if is_unnamed && is_real {
            if frame.used == Known::NONE {
                frame.used = self.store.used.root();
            }
            let key = self.store.bytes[state.text.range()].iter().chain(b"\"");
            let key = key.map(|&byte| byte.into());
            self.store.used.insert(frame.used, key.clone());
            if frame.is_tracked() {
                self.store.used.insert(frame.scalars, [KEY.into()].into_iter().chain(key));
            }
        }
        if frame.is_tracked() {
            frame.key_digest = if is_real { digest(self.text()) } else { u64::MAX };
        }
        frame.candidates = Span::new(from, self.store.candidates.len());
        frame.count = frame.count.saturating_add(1);
        self.state.lex = Lex::Colon;
        self.push_frame(frame);
        frame.expects != 0
    }
}
