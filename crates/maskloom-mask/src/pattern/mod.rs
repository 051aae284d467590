//! The tokens that a pattern lets a text go on with. These are the only costly masks, so they are
//! cached by automaton state, and shared by every schema that has the pattern.

mod classes;
mod letters;
mod reader;
mod run;
mod walk;

use std::sync::Arc;

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{ByteSet, Partial, Spelling};
use maskloom_schema::{Bounds, TextRule, Whitespace};

use crate::cache::{Entry, Key, Layer};
use crate::index::Index;
use crate::index::syntax::Lexicon;
use crate::row::{self, Canvas, DENSE};
pub(crate) use classes::Family;
pub(crate) use letters::Letters;
use reader::Reader;
pub(crate) use run::Run;
use walk::Walk;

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

    /// Whether a place between two characters allows all content, as free text does. That holds
    /// wherever a search is not anchored at its start, and once it has found its match.
    #[inline]
    pub(crate) fn takes_any_content(&self, place: &Place) -> bool {
        place.rule.language().takes_any_prefix(place.state) && self.window(place) == Bounds::ANY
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
            self.add_entry(&entry, place.spelling, canvas);
            return entry;
        }
        let (entry, reader) = (self.entry(place, Bounds::ANY), Reader::new(self, place, true));
        self.add_layers(&entry, place.spelling, sure, canvas);
        let is_sure = |token: u32| u32::from(self.content.chars[token as usize]) <= sure;
        let in_layers =
            |token: &&u32| entry.layers.iter().any(|layer| row::has(&layer.row, **token));
        let borderline = self.content.between(sure, window.max).iter().filter(in_layers);
        let row = canvas.row();
        for &token in entry.tokens.iter().chain(borderline) {
            if is_sure(token) || reader.allows(self.text(token)) {
                row::set(row, token);
            }
        }
        entry
    }

    /// Allows the tokens of an entry, whose layers count characters in `spelling`.
    #[inline]
    pub(crate) fn add_entry(&self, entry: &Entry, spelling: Spelling, canvas: &mut Canvas) {
        self.add_layers(entry, spelling, u32::MAX, canvas);
        canvas.set_all(&entry.tokens);
    }

    /// Allows the tokens of an entry's layers that begin at most `chars` characters.
    #[inline]
    fn add_layers(&self, entry: &Entry, spelling: Spelling, chars: u32, canvas: &mut Canvas) {
        for layer in &entry.layers {
            match layer.chars.min(chars) {
                u32::MAX => canvas.add(&layer.row),
                chars => canvas.add_both(&layer.row, self.content_in(spelling).at_most(chars)),
            }
        }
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
        let reader = Reader::new(self, place, is_bounded);
        let (mut layers, mut walk) = (Vec::new(), Walk::new(&reader, &self.forest));
        match place.lexicon {
            Some((whitespace, lexicon @ 1..)) => {
                let syntax = self.syntax(whitespace);
                walk = Walk::new(&reader, &syntax.forest);
                walk.from(syntax.lexicons[usize::from(lexicon)].trie, ByteSet::ALL);
            }
            _ if place.partial != Partial::None => walk.from(self.all, ByteSet::ALL),
            _ => layers = self.layers(&reader, &mut walk),
        }
        if walk.tokens.len() >= DENSE && place.has_whole_tokens() {
            layers.push(Layer::whole(row::from_tokens(self.text_row.len(), walk.tokens.drain(..))));
        }
        Entry {
            layers: layers.into(),
            tokens: walk.tokens.into(),
            // The closings of a lexicon are read from between two characters.
            doubtful: walk.closers.into(),
            closings: self.accepted_closings(place),
            ..Entry::default()
        }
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
        let syntax = self.syntax(whitespace);
        let Lexicon { closings, closing_trie, .. } = &syntax.lexicons[usize::from(lexicon)];
        let accepted =
            if place.rule.pattern.is_some() && place.rule.language().is_universal(place.state) {
                (0..)
                    .zip(closings)
                    .filter(|(_, closing)| closing.is_shortest)
                    .map(|(at, _)| at)
                    .collect()
            } else {
                Walk::new(&Reader::new(self, place, false), &syntax.forest).accepted(*closing_trie)
            };
        if accepted.is_empty() {
            Box::default()
        } else {
            row::from_tokens(closings.len().div_ceil(32), accepted)
        }
    }
}
