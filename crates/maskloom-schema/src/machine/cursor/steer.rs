//! Steers a completion around the keys and unique items that have come.
//!
//! The shortest completion is followed until the machine refuses it. One byte of detour is taken,
//! and the shortest completion is sketched anew. A detour must not give up what the sketch was about
//! to provide, or it would be owed again for ever. So a key or a value is held to the reading that
//! the sketch meant.

use smallvec::SmallVec;

use super::phrases::Phrases;
use super::{Cursor, Lex};
use crate::id::Span;
use crate::machine::Known;
use crate::machine::store::{Frame, Thread};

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
        let (here, mut nearest, mut stalls) = (self.save(), usize::MAX, 0);
        while out.len() <= limit && stalls < MAX_STALLS {
            let allowed = self.follow(phrases, &out[from..], nearest != usize::MAX);
            let left = out.len() - from - allowed;
            if left == 0 {
                break;
            }
            (stalls, nearest) = if left < nearest { (0, left) } else { (stalls + 1, nearest) };
            out.truncate(from + allowed);
            if allowed == 0 {
                out.push(self.detour(phrases, left));
            }
            from = out.len();
            self.sketch(phrases, out, limit);
        }
        self.restore(&here);
        out.len() <= limit && stalls < MAX_STALLS
    }

    /// Takes the bytes of a sketch until one is refused, and counts them.
    fn follow(&mut self, phrases: &mut Phrases, sketch: &[u8], was_refused: bool) -> usize {
        let is_refused = |(at, &byte): (usize, &u8)| {
            match self.state.lex {
                Lex::Key if at == 0 || self.state.depth == 0 => {
                    self.hold_key(phrases, sketch.len() - at)
                }
                Lex::Value if was_refused => self.hold_value(phrases, sketch.len() - at),
                _ => {}
            }
            !self.try_step(byte)
        };
        sketch.iter().enumerate().position(is_refused).unwrap_or(sketch.len())
    }

    /// Takes a byte if the document can be finished after it, and otherwise stays.
    fn try_step(&mut self, byte: u8) -> bool {
        let here = self.save();
        let is_allowed = self.step(byte) && self.is_live();
        if !is_allowed {
            self.restore(&here);
        }
        is_allowed
    }

    /// Holds the next value to the first candidate that can be finished in `left` bytes.
    fn hold_value(&mut self, phrases: &mut Phrases, left: usize) {
        let frame = *self.frame();
        if frame.candidates.len() > 1 {
            self.hold(phrases, left, frame.candidates.range(), |this, index| {
                this.push_frame(Frame { candidates: Span::new(index, index + 1), ..frame })
            });
        }
    }

    /// Holds the open key to the first class in which that can be done, if there is one. The key
    /// then cannot turn out to be a name.
    fn hold_key(&mut self, phrases: &mut Phrases, left: usize) {
        let threads = SmallVec::<Thread, 4>::from(self.threads());
        let is_other = |thread: &&Thread| !matches!(thread, Thread::Names { is_live: false, .. });
        if threads.iter().filter(is_other).count() < 2 {
            return;
        }
        let classes = threads.iter().filter_map(|&thread| match thread {
            Thread::Text { owner: Some((owner, _)), .. } => Some((owner, thread)),
            _ => None,
        });
        self.hold(phrases, left, classes, |this, (owner, class)| {
            let names = threads.iter().find_map(|&thread| match thread {
                Thread::Names { candidate, left, .. } if candidate == owner => {
                    Some(Thread::Names { candidate, left, is_live: false })
                }
                _ => None,
            });
            let kept = names.into_iter().chain([class]);
            this.state.threads = Span::append(&mut this.store.threads, kept);
        });
    }

    /// Keeps to the first of `readings` in which the document can be finished, and is sketched in
    /// at most `left` bytes.
    fn hold<T>(
        &mut self,
        phrases: &mut Phrases,
        left: usize,
        readings: impl Iterator<Item = T>,
        keep_to: impl Fn(&mut Self, T),
    ) {
        let (here, mut rest) = (self.save(), Vec::new());
        for reading in readings {
            keep_to(self, reading);
            rest.clear();
            self.sketch(phrases, &mut rest, left);
            if rest.len() <= left && self.is_live() {
                return;
            }
            self.restore(&here);
        }
    }

    /// Takes an allowed byte in place of a sketch of `left` bytes. The best one can be written, and
    /// leaves all repeats behind and no more to write.
    fn detour(&mut self, phrases: &mut Phrases, left: usize) -> u8 {
        let (here, next) = (self.save(), self.next_bytes());
        let others = (b'!'..=u8::MAX).filter(|byte| !DETOURS.contains(byte));
        // A key that changes its class may no longer be the one that was owed.
        let is_class = |thread: &&Thread| matches!(thread, Thread::Text { owner: Some(_), .. });
        let may_stray =
            self.state.lex == Lex::Key && self.threads().iter().filter(is_class).count() > 1;
        let (mut best, mut rest) = (None, Vec::new());
        for byte in DETOURS.iter().copied().chain(others).filter(|&byte| next.contains(byte)) {
            if self.try_step(byte) {
                rest.clear();
                if may_stray {
                    self.sketch(phrases, &mut rest, 2 * left);
                }
                let is_old = self.is_at_risk()
                    || self.state.known != Known::NONE
                    || self.state.lex == Lex::Key && !self.key_is_new();
                let is_missing = self.program.missing.contains(byte);
                let rank = (is_missing, rest.len().saturating_sub(left), is_old);
                best = best.filter(|&(least, _)| least <= rank).or(Some((rank, byte)));
            }
            self.restore(&here);
            if best.is_some_and(|(rank, _)| rank == (false, 0, false)) {
                break;
            }
        }
        let byte = best.map_or(b' ', |(_, byte)| byte);
        assert!(self.try_step(byte), "a live position has a way on");
        byte
    }
}
