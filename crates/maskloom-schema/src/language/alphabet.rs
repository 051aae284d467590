//! The partition of all characters into the classes that an automaton tells apart.
//!
//! Invariant: no class is empty, and classes are numbered in the order of their first characters,
//! so those that hold an ASCII character fit a byte.

use super::ClassId;
use super::rows::{Rows, heap_bytes};
use crate::work::{Exhausted, Work};

/// The characters from the first to the second, both included.
pub(super) type Range = (char, char);

/// The next scalar value.
pub(super) fn after(c: char) -> Option<char> {
    if c == '\u{D7FF}' { Some('\u{E000}') } else { char::from_u32(c as u32 + 1) }
}

/// The previous scalar value.
pub(super) fn before(c: char) -> Option<char> {
    if c == '\u{E000}' { Some('\u{D7FF}') } else { char::from_u32((c as u32).checked_sub(1)?) }
}

/// How many characters the ranges hold.
pub(super) fn size(ranges: &[Range]) -> usize {
    ranges.iter().map(|&(first, last)| (first..=last).count()).sum()
}

#[derive(Clone, Debug)]
pub(super) struct Alphabet {
    ascii: [u8; 128],
    /// The first character and the class of each stretch of characters of one class, in order.
    runs: Vec<(char, ClassId)>,
    ranges: Rows<Range>,
}

impl Alphabet {
    /// The alphabet of one class.
    pub fn single() -> Self {
        Self::from_runs(vec![('\0', ClassId::START)], 1)
    }

    /// The coarsest alphabet in which each of `sets` is a union of classes, and those classes.
    pub fn separating(
        sets: &Rows<Range>,
        work: &mut Work,
    ) -> Result<(Self, Rows<ClassId>), Exhausted> {
        work.spend(8 * sets.items().len())?;
        let pieces = Pieces::new(sets.items());

        // Each set moves its pieces to fresh groups, one for each group that it meets.
        let mut runs: Vec<_> = pieces.starts.iter().map(|&c| (c, ClassId::START)).collect();
        let mut moved_to = Vec::with_capacity(4 * sets.items().len() + 1);
        moved_to.push(0u32);
        for set in sets.iter() {
            let fresh = moved_to.len() as u32;
            for &range in set {
                let span = pieces.span(range);
                work.spend(2 * span.len())?;
                for (_, group) in &mut runs[span] {
                    if moved_to[group.index()] < fresh {
                        moved_to[group.index()] = moved_to.len() as u32;
                        moved_to.push(0);
                    }
                    *group = ClassId(moved_to[group.index()]);
                }
            }
        }

        let (mut number, mut count) = (moved_to, 0);
        number.fill(u32::MAX);
        for (_, group) in &mut runs {
            if number[group.index()] == u32::MAX {
                number[group.index()] = count;
                count += 1;
            }
            *group = ClassId(number[group.index()]);
        }

        // A class lies wholly inside a set or outside it, so its first piece speaks for it.
        let mut first_piece = number;
        for (piece, (_, class)) in runs.iter().enumerate().rev() {
            first_piece[class.index()] = piece as u32;
        }
        let mut members = Rows::with_capacity(sets.len(), 2 * (sets.len() + runs.len()));
        for set in sets.iter() {
            let inside = set.iter().flat_map(|&range| pieces.span(range));
            let firsts = inside.filter(|&piece| first_piece[runs[piece].1.index()] == piece as u32);
            members.push(firsts.map(|piece| runs[piece].1));
        }
        Ok((Self::from_runs(runs, count as usize), members))
    }

    /// The alphabet in which class `i` has become `into[i]`, one of `count`.
    pub fn merged(&self, into: &[ClassId], count: usize) -> Self {
        let runs = self.runs.iter().map(|&(first, class)| (first, into[class.index()]));
        Self::from_runs(runs.collect(), count)
    }

    fn from_runs(mut runs: Vec<(char, ClassId)>, count: usize) -> Self {
        runs.dedup_by_key(|(_, class)| *class);
        let last =
            |run: usize| runs.get(run + 1).and_then(|&(c, _)| before(c)).unwrap_or(char::MAX);
        let spans =
            runs.iter().enumerate().map(|(run, &(c, class))| (class.index(), (c, last(run))));
        let mut ascii = [0; 128];
        for (class, (first, last)) in spans.clone().take_while(|(_, (c, _))| c.is_ascii()) {
            ascii[first as usize..=(last as usize).min(127)].fill(class as u8);
        }
        Self { ascii, ranges: Rows::grouped(count, spans), runs }
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    #[inline]
    pub fn class_of(&self, c: char) -> ClassId {
        match self.ascii.get(c as usize) {
            Some(&class) => ClassId(class.into()),
            None => self.runs[self.run_of(c)].1,
        }
    }

    pub fn ranges(&self) -> &Rows<Range> {
        &self.ranges
    }

    pub fn classes_between(&self, first: char, last: char) -> impl Iterator<Item = ClassId> {
        let runs = self.runs[self.run_of(first)..].iter();
        runs.take_while(move |&&(start, _)| start <= last).map(|&(_, class)| class)
    }

    fn run_of(&self, c: char) -> usize {
        self.runs.partition_point(|&(start, _)| start <= c) - 1
    }

    pub fn heap_bytes(&self) -> usize {
        heap_bytes(&self.runs) + self.ranges.heap_bytes()
    }
}

/// All characters, cut at both ends of some ranges.
struct Pieces {
    starts: Vec<char>,
    /// The index of the piece that starts at each ASCII cut.
    ascii: [u8; 128],
}

impl Pieces {
    fn new(ranges: &[Range]) -> Self {
        let mut starts = Vec::with_capacity(2 * ranges.len() + 1);
        let mut ascii_cuts = 1u128;
        let mut cut =
            |c: char| if c.is_ascii() { ascii_cuts |= 1 << c as u32 } else { starts.push(c) };
        for &(first, last) in ranges {
            cut(first);
            if let Some(next) = after(last) {
                cut(next);
            }
        }
        starts.sort_unstable();
        starts.dedup();

        let (wide, mut ascii) = (starts.len(), [0; 128]);
        while ascii_cuts != 0 {
            let cut = ascii_cuts.trailing_zeros() as u8;
            ascii[cut as usize] = (starts.len() - wide) as u8;
            starts.push(cut.into());
            ascii_cuts &= ascii_cuts - 1;
        }
        starts.rotate_left(wide);
        Self { starts, ascii }
    }

    /// The pieces that make up one of the ranges.
    fn span(&self, (first, last): Range) -> std::ops::Range<usize> {
        let index = |cut: char| match self.ascii.get(cut as usize) {
            Some(&piece) => piece as usize,
            None => self.starts.partition_point(|&start| start < cut),
        };
        index(first)..after(last).map_or(self.starts.len(), index)
    }
}
