//! Steers a completion around the keys and unique items that have come.
//!
//! The shortest completion is followed until the machine refuses it. One byte of detour is taken,
//! and the shortest completion is sketched anew. A detour must not give up what the sketch was about
//! to provide, or it would be owed again for ever.

use super::phrases::Phrases;
use super::{Cursor, Lex};
use crate::id::Span;
use crate::machine::Known;
use crate::machine::store::Thread;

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
            let follow = |&&byte: &&u8| {
                let turns_stale = byte == b'"' && self.is_name_and_class();
                !std::mem::replace(&mut is_stale, turns_stale) && self.try_step(byte, has_strayed)
            };
            let allowed = out[from..].iter().take_while(follow).count();
            let left = out.len() - from - allowed;
            if left == 0 {
                break;
            }
            (stalls, nearest) = if left < nearest { (0, left) } else { (stalls + 1, nearest) };
            let detour = (allowed == 0).then(|| self.detour(phrases, &out[from..]));
            out.truncate(from + allowed);
            out.extend(detour);
            has_strayed |= detour.is_some();
            from = out.len();
            self.sketch(phrases, out, limit);
        }
        self.restore(&here);
        out.len() <= limit && stalls < MAX_STALLS
    }

    /// Whether the open key is a name that a class would take too. A sketch may have meant it for the
    /// class, whose value can start like a far longer one of the name's.
    fn is_name_and_class(&self) -> bool {
        let is_name = |thread: &Thread| match *thread {
            Thread::Names { left, .. } => self.program.literals().can_close(left, self.state.depth),
            _ => false,
        };
        self.state.lex == Lex::Key && self.class_count() > 0 && self.threads().iter().any(is_name)
    }

    /// The classes that the open key may be of.
    fn class_count(&self) -> usize {
        let is_class = |thread: &&Thread| matches!(thread, Thread::Text { owner: Some(_), .. });
        self.threads().iter().filter(is_class).count()
    }

    /// Takes a byte if the document can be finished after it, and otherwise stays.
    fn try_step(&mut self, byte: u8, must_serve: bool) -> bool {
        let here = self.save();
        let is_allowed = self.step(byte) && self.is_live();
        if !is_allowed {
            self.restore(&here);
        } else if must_serve && self.state.lex == Lex::Value && self.frame().is_unique {
            self.keep_to_what_is_owed();
        }
        is_allowed
    }

    /// Before a unique item: keeps it to a kind after which the fewest items are owed.
    fn keep_to_what_is_owed(&mut self) {
        let (here, mut frame) = (self.save(), *self.frame());
        let owed = |&index: &usize| {
            let candidate = &self.store.candidates[index];
            let array = self.program.array(candidate.shape);
            let runs = array.plan(self.program.nodes(), frame.count, candidate.progress.tally);
            runs.iter().flatten().map(|&(_, times)| u64::from(times)).sum::<u64>()
        };
        if frame.candidates.len() > 1
            && let Some(best) = frame.candidates.range().min_by_key(owed)
        {
            frame.candidates = Span::new(best, best + 1);
            self.push_frame(frame);
            if !self.is_live() {
                self.restore(&here);
            }
        }
    }

    /// Takes an allowed byte in place of the sketch `refused`. The best one leaves all repeats
    /// behind, and no more to write: above all no further key, which might be refused in turn.
    fn detour(&mut self, phrases: &mut Phrases, refused: &[u8]) -> u8 {
        let quotes = |text: &[u8]| text.iter().filter(|&&byte| byte == b'"').count();
        let (here, next) = (self.save(), self.next_bytes());
        let others = (b'!'..=u8::MAX).filter(|byte| !DETOURS.contains(byte));
        // A key that changes its class may no longer be the one that was owed.
        let may_stray = self.state.lex == Lex::Key && self.class_count() > 1;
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
