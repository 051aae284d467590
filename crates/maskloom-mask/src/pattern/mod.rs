//! The tokens that a pattern lets a text go on with. These are the only costly masks, so they are
//! cached by automaton state, and shared by every schema that has the pattern.

mod classes;
mod moves;
mod walk;

use std::sync::Arc;

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{Partial, Spelling};
use maskloom_schema::{Bounds, TextRule, Whitespace};

use crate::cache::{Entry, Key};
use crate::index::Index;
use crate::row::{self, Canvas};
pub(crate) use classes::Run;
pub(crate) use moves::Moves;
use walk::{Reader, Walk};

/// From this many tokens on, a row is quicker to add than a list.
const DENSE: usize = 400;
/// The most tokens near a length limit that are checked one by one rather than cached.
const FEW_BORDERLINE: usize = 100;

/// A place in a text.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) rule: &'a TextRule,
    pub(crate) state: StateId,
    pub(crate) partial: Partial,
    pub(crate) chars: u32,
    pub(crate) spelling: Spelling,
    /// The rests of tokens that are asked about. None, like lexicon zero, means whole tokens.
    pub(crate) lexicon: Option<(Whitespace, u16)>,
}

impl Place<'_> {
    fn has_whole_tokens(&self) -> bool {
        self.lexicon.is_none_or(|(_, lexicon)| lexicon == 0)
    }
}

impl Index {
    /// What is left of a place's length, less the ends that lie too far off to bear on any token.
    /// One entry then serves most lengths.
    fn window(&self, place: &Place) -> Bounds {
        let (pattern, window) = (place.rule.language(), place.rule.length.after(place.chars));
        let longest = match place.lexicon {
            Some((whitespace, lexicon)) => {
                self.syntax(whitespace).lexicons[usize::from(lexicon)].longest
            }
            None => self.longest as u32,
        };
        let is_far =
            |needed: u64| window.is_open() || u64::from(window.max) >= u64::from(longest) + needed;
        // A text that must grow to the minimum overshoots it by less than there are states.
        let is_roomy = is_far(u64::from(window.min) + pattern.state_count() as u64);
        let ignores_min = window.min <= (place.partial == Partial::None).into()
            || is_roomy && pattern.is_always_endless();
        let ignores_max = is_roomy || ignores_min && is_far(pattern.farthest().into());
        Bounds {
            min: if ignores_min { 0 } else { window.min },
            max: if ignores_max { Bounds::NO_MAX } else { window.max },
        }
    }

    /// The entry for the rests of tokens that open a string. It has a list and no row.
    pub(crate) fn rests(&self, place: &Place) -> Arc<Entry> {
        self.entry(place, self.window(place))
    }

    /// Allows the whole tokens that stay inside the text, and gives what is known of the others.
    pub(crate) fn add_pattern(&self, place: &Place, canvas: &mut Canvas) -> Arc<Entry> {
        let window = self.window(place);
        // Under a near maximum, the entry for no maximum is cut to the tokens that surely fit.
        let sure = window.max.saturating_sub(place.rule.language().farthest());
        let can_cut = window.min == 0
            && !window.is_open()
            && place.partial == Partial::None
            && place.spelling == Spelling::Shortest;
        if !can_cut || self.content.between(sure, window.max).len() > FEW_BORDERLINE {
            let entry = self.entry(place, window);
            entry.row.iter().for_each(|row| canvas.add(row));
            canvas.set_all(&entry.tokens);
            return entry;
        }
        let (entry, reader) = (self.entry(place, Bounds::ANY), Reader::new(place, true));
        let is_borderline = |token: u32| u32::from(self.content.chars[token as usize]) > sure;
        let allows = |token: u32| reader.allows(self.text(token));
        if let Some(base) = &entry.row {
            canvas.add_both(base, self.content.at_most(sure));
            let borderline = self.content.between(sure, window.max).iter();
            borderline
                .filter(|&&token| row::has(base, token) && allows(token))
                .for_each(|&token| row::set(canvas.row(), token));
        }
        let row = canvas.row();
        entry
            .tokens
            .iter()
            .filter(|&&token| !is_borderline(token) || allows(token))
            .for_each(|&token| row::set(row, token));
        entry
    }

    /// The entry for a place, as if `window` were what is left of the length.
    pub(crate) fn entry(&self, place: &Place, window: Bounds) -> Arc<Entry> {
        let Place { rule, state, spelling, lexicon, mut partial, .. } = *place;
        if rule.pattern.is_none()
            && (spelling == Spelling::Any || matches!(partial, Partial::Utf8 { .. }))
        {
            partial = partial.generic();
        }
        let key =
            Key::Text { pattern: rule.language().id(), state, partial, spelling, window, lexicon };
        self.cache.get(key, || self.make_entry(place, window != Bounds::ANY))
    }

    #[inline(never)]
    fn make_entry(&self, place: &Place, is_bounded: bool) -> Entry {
        let reader = Reader::new(place, is_bounded);
        let (mut entry, mut walk) = (Entry::default(), Walk::new(&reader, &self.forest));
        let lexicon = place
            .lexicon
            .map(|(whitespace, lexicon)| (self.syntax(whitespace), usize::from(lexicon)));
        match lexicon {
            Some((syntax, lexicon @ 1..)) => {
                walk = Walk::new(&reader, &syntax.forest);
                walk.from(syntax.lexicons[lexicon].trie, |_| true);
            }
            _ if place.partial != Partial::None => {
                walk.from(self.all, |_| true);
                // The closings of a lexicon are read from between two characters.
                entry.doubtful = std::mem::take(&mut walk.closers).into();
            }
            _ => entry.row = classes::add_tokens(self, &reader, &mut walk),
        }
        if walk.tokens.len() >= DENSE && place.has_whole_tokens() {
            let row = entry
                .row
                .get_or_insert_with(|| std::iter::repeat_n(0, self.text_row.len()).collect());
            row::set_all(Arc::make_mut(row), &walk.tokens);
        } else {
            entry.tokens = walk.tokens.into();
        }
        Entry { closings: self.accepted_closings(place), ..entry }
    }

    /// An entry with nothing but the closings.
    pub(crate) fn closings(&self, place: &Place) -> Arc<Entry> {
        let key = Key::Closings {
            pattern: place.rule.language().id(),
            state: place.state,
            lexicon: place.lexicon,
        };
        self.cache
            .get(key, || Entry { closings: self.accepted_closings(place), ..Entry::default() })
    }

    fn accepted_closings(&self, place: &Place) -> Box<[u32]> {
        let Some((whitespace, lexicon)) = place.lexicon.filter(|_| place.partial == Partial::None)
        else {
            return Box::default();
        };
        let (syntax, reader) = (self.syntax(whitespace), Reader::new(place, false));
        let lexicon = &syntax.lexicons[usize::from(lexicon)];
        match Walk::new(&reader, &syntax.forest).accepted(lexicon.closing_trie) {
            none if none.is_empty() => Box::default(),
            accepted => row::from_tokens(lexicon.closings.len().div_ceil(32), accepted),
        }
    }
}
