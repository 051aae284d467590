//! A pattern's classes of characters in terms of the vocabulary's symbols and bytes.

use std::sync::Arc;

use maskloom_schema::Pattern;
use maskloom_schema::language::{ClassId, StateId};
use maskloom_schema::machine::{ByteSet, Spelling};

use crate::cache::{Entry, Key};
use crate::index::Index;
use crate::index::symbols::{OTHER, PLAIN, Range, SymbolIndex, Symbols};

/// What the classes of one pattern are to tokens, in one spelling.
pub(crate) struct Letters {
    /// By class: its symbols that stand for themselves, and the bytes that its characters start
    /// with.
    classes: Box<[(Symbols, ByteSet)]>,
    /// The symbols that some edge reads.
    pub(super) alphabet: Symbols,
    /// Whether every state reads them all, as in a search that is not anchored at its start.
    pub(super) never_dies: bool,
    /// [`OTHER`] stands for the class beyond ASCII that most tokens use. These sorted ranges are
    /// the *rare* characters: those of the remaining classes.
    pub(super) rare: Arc<[Range]>,
    /// Whether some edge reads a rare character.
    pub(super) reads_rare: bool,
}

impl Letters {
    fn new(pattern: &Pattern, spelling: Spelling, index: &SymbolIndex) -> Self {
        let classes = (0..pattern.class_count()).map(ClassId::new);
        let beyond_ascii = |class| {
            let ranges = pattern.class_ranges(class).iter().filter(|(_, last)| !last.is_ascii());
            ranges.map(|&(first, last)| (first.max('\u{80}'), last))
        };
        let mut rare: Vec<_> =
            classes.clone().filter(|&class| beyond_ascii(class).next().is_some()).collect();
        rare.sort_by_cached_key(|&class| {
            beyond_ascii(class).map(|range| index.holding(range).len()).sum::<usize>()
        });
        let commonest = rare.pop();

        let literal = if spelling == Spelling::Raw { !OTHER } else { PLAIN & !OTHER };
        let symbols = |class| {
            let other = if Some(class) == commonest { OTHER } else { 0 };
            ByteSet::starts(pattern, class, Spelling::Raw).ascii() & literal | other
        };
        let used = pattern.used_classes();
        let mut ranges: Vec<_> = rare.iter().flat_map(|&class| beyond_ascii(class)).collect();
        ranges.sort_unstable();
        let classes: Box<[_]> = classes
            .map(|class| (symbols(class), ByteSet::starts(pattern, class, spelling)))
            .collect();
        let with = |all: Symbols, class: ClassId| all | classes[class.index()].0;
        let alphabet = used.iter().copied().fold(0, with);
        let reads = |state| pattern.edges(StateId::new(state)).map(|edge| edge.0).fold(0, with);
        Self {
            never_dies: (0..pattern.state_count()).all(|state| reads(state) == alphabet),
            classes,
            alphabet,
            rare: ranges.into(),
            reads_rare: rare.iter().any(|class| used.binary_search(class).is_ok()),
        }
    }

    #[inline]
    pub(super) fn symbols(&self, class: ClassId) -> Symbols {
        self.classes[class.index()].0
    }

    /// The symbols of each class that some edge reads.
    pub(super) fn classes(&self) -> impl Iterator<Item = Symbols> {
        self.classes.iter().map(|&(symbols, _)| symbols & self.alphabet)
    }

    #[inline]
    pub(super) fn starts(&self, class: ClassId) -> ByteSet {
        self.classes[class.index()].1
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.classes) + size_of_val(&*self.rare)
    }
}

impl Index {
    pub(super) fn letters(&self, pattern: &Pattern, spelling: Spelling) -> Arc<Letters> {
        let entry = self.cache.get(Key::Letters(pattern.id(), spelling), || Entry {
            letters: Some(Letters::new(pattern, spelling, &self.symbols).into()),
            ..Entry::default()
        });
        entry.letters.clone().expect("the entry is a pattern's letters")
    }

    /// The tokens that hold a rare character, of which symbols say nothing. As doubtful, those that
    /// end inside a character that may be rare: what symbols allow of them holds.
    pub(super) fn holding_rare(&self, rare: &Arc<[Range]>) -> Arc<Entry> {
        self.cache.get(Key::Rare(rare.clone()), || {
            let holders = rare.iter().flat_map(|&range| self.symbols.holding(range));
            let (mut tokens, mut doubtful): (Vec<_>, _) =
                (holders.map(|&(_, token)| token).collect(), Vec::new());
            let size = |(first, last): Range| (first..=last).size_hint().0;
            for &((first, last), token) in &self.symbols.cut_short {
                let meeting = rare[rare.partition_point(|&(_, end)| end < first)..].iter();
                let overlaps = meeting.take_while(|&&(start, _)| start <= last);
                match overlaps.map(|&(start, end)| size((start.max(first), end.min(last)))).sum() {
                    0 => {}
                    count if size((first, last)) == count => tokens.push(token),
                    _ => doubtful.push(token),
                }
            }
            tokens.sort_unstable();
            tokens.dedup();
            Entry { tokens: tokens.into(), doubtful: doubtful.into(), ..Entry::default() }
        })
    }
}
