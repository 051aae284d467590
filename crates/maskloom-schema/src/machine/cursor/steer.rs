//! Steers a completion around the keys and unique items that have come.
//!
//! The shortest completion is followed until the machine refuses it. One byte of detour is taken,
//! and the shortest completion is sketched anew. A detour must not give up what the sketch was about
//! to provide, or it would be owed again for ever.

use smallvec::SmallVec;

use super::phrases::Phrases;
use super::{Cursor, Lex, finish_text};
use crate::algebra::ShapeId;
use crate::id::Span;
use crate::language::StateId;
use crate::machine::store::{Candidate, Thread};
use crate::machine::{Known, Partial, Spelling};
use crate::program::{Members, Rule};

/// The bytes tried first where the shortest completion would repeat something.
const DETOURS: &[u8] = b"]}123456789abcdefghijklmnopqrstuvwxyz\",";
/// After this many sketches in a row that bring the end no nearer, no completion is known.
const MAX_STALLS: u32 = 256;

impl Cursor<'_> {
    /// Mends the sketch that `out` holds after `from`. Says whether that fits within `limit`.
    pub(super) fn steer(
        &mut self,
        phrases: &mut Phrases,
        out: &mut Vec<u8>,
        mut from: usize,
        limit: usize,
    ) -> bool {
        let (here, mut has_strayed) = (self.save(), false);
        let (mut nearest, mut stalls) = (usize::MAX, 0);
        while out.len() <= limit && stalls < MAX_STALLS {
            let mut is_stale = false;
            let follow = |&(at, &byte): &(usize, &u8)| {
                let turns_stale = byte == b'"' && self.may_be_meant_for_a_class(at);
                !std::mem::replace(&mut is_stale, turns_stale) && self.try_step(byte, has_strayed)
            };
            let allowed = out[from..].iter().enumerate().take_while(follow).count();
            let left = out.len() - from - allowed;
            if left == 0 {
                break;
            }
            (stalls, nearest) = if left < nearest { (0, left) } else { (stalls + 1, nearest) };
            let detour = (allowed == 0).then(|| self.detour(phrases, &out[from..]));
            out.truncate(from + allowed);
            out.extend(detour);
            has_strayed |= !is_stale;
            from = out.len();
            self.sketch(phrases, out, limit);
        }
        self.restore(&here);
        out.len() <= limit && stalls < MAX_STALLS
    }

    /// Whether the open key is a name that a sketch, `followed` bytes in, may have written for a class.
    /// The class's value can start like a far longer one of the name's.
    fn may_be_meant_for_a_class(&self, followed: usize) -> bool {
        let depth = self.state.depth;
        let is_name = |thread: &Thread| match *thread {
            Thread::Names { left, .. } => self.program.literals().can_close(left, depth),
            _ => false,
        };
        let is_sketched = |shape| {
            let (rule, mut key) = (self.program.text(shape), Vec::new());
            finish_text(
                rule,
                StateId::START,
                0,
                Partial::None,
                Spelling::Shortest,
                &mut key,
                followed,
            );
            key == self.text()
        };
        self.state.lex == Lex::Key
            && self.threads().iter().any(is_name)
            && self.classes().any(|shape| depth as usize >= followed || is_sketched(shape))
    }

    /// The classes that the open key may be of.
    fn classes(&self) -> impl Iterator<Item = ShapeId> {
        self.threads().iter().filter_map(|thread| match *thread {
            Thread::Text { shape, owner: Some(_), .. } => Some(shape),
            _ => None,
        })
    }

    /// Takes a byte if the document can be finished after it, and otherwise stays.
    fn try_step(&mut self, byte: u8, must_serve: bool) -> bool {
        let here = self.save();
        let is_allowed = self.step(byte) && self.is_live();
        if !is_allowed {
            self.restore(&here);
        } else if must_serve && self.nesting() > 0 {
            let here = self.save();
            match self.state.lex {
                Lex::Value => self.keep_to_the_least_owed(),
                Lex::Key if self.state.depth == 0 => self.keep_to_the_class_owed(),
                _ => return true,
            }
            if !self.is_live() {
                self.restore(&here);
            }
        }
        is_allowed
    }

    /// Before a value: keeps it to a kind after which the fewest items or members are owed.
    fn keep_to_the_least_owed(&mut self) {
        let mut frame = *self.frame();
        let owed = |&index: &usize| {
            let candidate = &self.store.candidates[index];
            let times: SmallVec<[u32; 4]> = match self.program.rule(candidate.shape) {
                Rule::Array(array) => {
                    let runs =
                        array.plan(self.program.nodes(), frame.count, candidate.progress.tally);
                    runs.iter().flatten().map(|&(_, times)| times).collect()
                }
                _ => self.members_owed(candidate).iter().map(|&(.., times)| times).collect(),
            };
            let cost = self.program.nodes()[candidate.value].cost;
            (times.into_iter().map(u64::from).sum::<u64>(), cost)
        };
        if frame.candidates.len() > 1
            && let Some(best) = frame.candidates.range().min_by_key(owed)
        {
            frame.candidates = Span::new(best, best + 1);
            self.push_frame(frame);
        }
    }

    /// After the opening quote of a key: keeps it to the class of the next member that is owed, if
    /// that is unnamed. Other classes would keep alive a key that leads to nothing new in that one.
    fn keep_to_the_class_owed(&mut self) {
        let plans = self
            .frame()
            .candidates
            .range()
            .map(|index| (index as u32, self.members_owed(&self.store.candidates[index])));
        let Some((owner, plan)) = plans.min_by_key(|(_, plan)| plan.len()) else { return };
        let Some(&(slot, ..)) = plan.first() else { return };
        let kept = self.threads().iter().filter_map(|&thread| match thread {
            Thread::Names { candidate, left, .. } if candidate == owner => {
                Some(Thread::Names { candidate, left, is_live: false })
            }
            Thread::Text { owner: Some(class), .. } if class == (owner, slot as u32) => {
                Some(thread)
            }
            _ => None,
        });
        let kept: SmallVec<[Thread; 2]> = kept.collect();
        if kept.iter().any(|thread| matches!(thread, Thread::Text { .. })) {
            self.state.threads = Span::append(&mut self.store.threads, kept);
        }
    }

    fn members_owed(&self, candidate: &Candidate) -> Members {
        let object = self.program.object(candidate.shape);
        let (words, count) = (self.words(candidate), self.frame().count);
        object.plan(self.program.nodes(), words, candidate.progress, count).unwrap_or_default()
    }

    /// Takes an allowed byte in place of the sketch `refused`. The best one leaves all repeats
    /// behind, and no more to write: above all no further key, which might be refused in turn.
    fn detour(&mut self, phrases: &mut Phrases, refused: &[u8]) -> u8 {
        let quotes = |text: &[u8]| text.iter().filter(|&&byte| byte == b'"').count();
        let (here, next) = (self.save(), self.next_bytes());
        let others = (b'!'..=u8::MAX).filter(|byte| !DETOURS.contains(byte));
        // A key that changes its class may no longer be the one that was owed.
        let may_stray = self.state.lex == Lex::Key && self.classes().count() > 1;
        let (mut best, mut rest) = (None, Vec::new());
        for byte in DETOURS.iter().copied().chain(others).filter(|&byte| next.contains(byte)) {
            if self.try_step(byte, false) {
                rest.clear();
                if may_stray {
                    self.sketch(phrases, &mut rest, 2 * refused.len() + 64);
                }
                let is_old = self.is_at_risk() || self.state.known != Known::NONE;
                let more_quotes =
                    if may_stray { quotes(&rest).saturating_sub(quotes(refused)) } else { 0 };
                let rank = (more_quotes, rest.len().saturating_sub(refused.len()), is_old);
                best = best.filter(|&(least, _)| least <= rank).or(Some((rank, byte)));
            }
            self.restore(&here);
            if best.is_some_and(|(rank, _)| rank == (0, 0, false)) {
                break;
            }
        }
        let byte = best.map_or(b' ', |(_, byte)| byte);
        assert!(self.try_step(byte, true), "a live position has a way on");
        byte
    }
}
