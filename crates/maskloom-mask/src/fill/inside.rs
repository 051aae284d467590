//! Masks inside strings: each reading adds a stored row or list, or the tokens along its literals.

use maskloom_schema::TextRule;
use maskloom_schema::language::StateId;
use maskloom_schema::machine::{Partial, Reading, Spelling};

use super::outside::{Every, Selection};
use super::{Filler, along_marked};
use crate::index::syntax::Path;
use crate::pattern::Place;
use crate::row;

impl<'a> Filler<'a, '_> {
    /// Adds the tokens of a lexicon, whose rests begin where the cursor stands.
    pub(super) fn inside(&mut self, id: u16) {
        let lexicon = &self.syntax.lexicons[usize::from(id)];
        // With one text that takes any content and no literal that ends here, all closers are
        // alike.
        let (mut texts, mut ends_literal, mut is_open) = (0, false, false);
        let (literals, depth) = (self.cursor.program().literals(), self.cursor.depth());
        for reading in 0..self.cursor.reading_count() {
            match self.cursor.reading(reading) {
                Reading::Text(rule, ..) => {
                    (texts, is_open) =
                        (texts + 1, is_open || rule.pattern.is_none() && rule.length.is_open())
                }
                Reading::Literals(left) => ends_literal |= literals.can_close(left, depth),
            }
        }
        let mut must_close_at_once = ends_literal || texts > 0;
        let may_merge = texts == 1 && !ends_literal && !self.cursor.has_come();
        for reading in 0..self.cursor.reading_count() {
            match self.cursor.reading(reading) {
                Reading::Text(rule @ TextRule { pattern: None, .. }, _, spelling) => {
                    must_close_at_once &= !self.free_text(reading, rule, spelling, id, may_merge)
                }
                Reading::Text(rule, state, _) => {
                    self.patterned_text(reading, rule, state, id, is_open)
                }
                Reading::Literals(left) => {
                    if !is_open {
                        self.literals(reading, left, id);
                    }
                    self.doubt_literal_closings(left, lexicon);
                }
            }
        }
        if self.cursor.is_compared() && (texts > 0 || self.cursor.has_rivals()) {
            self.doubt_known_closings(lexicon);
            if self.cursor.may_corner(lexicon.longest) {
                self.doubt_corners(id);
            }
        }
        if must_close_at_once && !lexicon.at_once.is_empty() {
            let here = self.cursor.save();
            if self.cursor.step(b'"') {
                self.arrive(&lexicon.at_once, Every);
            }
            self.cursor.restore(&here);
        }
    }

    /// The mask in a free string that nothing else reads. Only its base changes from step to step,
    /// so what closes the string is worked out once. Says whether the cursor stands in such a
    /// string.
    #[inline]
    pub(super) fn inside_free_string(&mut self) -> bool {
        let Some((serial, window)) = self.cursor.free_string() else { return false };
        if window.min > 0
            || window.max
                < self.syntax.lexicons[0].longest_closing.max(self.index.content.longest_escaped)
        {
            return false;
        }
        if self.scratch.string == Some(serial) {
            self.canvas.add(self.index.content.at_most(window.max));
        } else {
            self.scratch.clear();
            self.inside(0);
            self.scratch.string = Some(serial);
        }
        true
    }

    /// Says whether it covered the tokens that close the string at once too, which it may if
    /// `may_merge`.
    #[inline]
    fn free_text(
        &mut self,
        reading: usize,
        rule: &TextRule,
        spelling: Spelling,
        id: u16,
        may_merge: bool,
    ) -> bool {
        let (lexicon, window) =
            (&self.syntax.lexicons[usize::from(id)], rule.length.after(self.cursor.chars()));
        self.any_content(id, window.max, spelling);
        if window.min <= 1
            && window.max >= lexicon.longest_closing
            && (spelling == Spelling::Any || lexicon.closings_are_shortest)
        {
            let merged = lexicon.any.as_ref().filter(|_| may_merge && window.min == 0);
            self.close_blindly(reading, merged.unwrap_or(&lexicon.later), Every);
            return merged.is_some();
        }
        let fits = |closing: u32| {
            let closing = &lexicon.closings[closing as usize];
            window.contains(closing.chars) && (closing.is_shortest || spelling == Spelling::Any)
        };
        self.close_blindly(reading, &lexicon.later, &fits);
        false
    }

    /// Adds the tokens of a lexicon that stay inside the string and begin at most `room` characters.
    #[inline]
    fn any_content(&mut self, id: u16, room: u32, spelling: Spelling) {
        let lexicon = &self.syntax.lexicons[usize::from(id)];
        if id == 0 {
            self.canvas.add(self.index.content.at_most(room));
        }
        let stays = if spelling == Spelling::Any { lexicon.stays } else { lexicon.stays_shortest };
        match room >= lexicon.longest {
            true => Every.add(&mut self.scratch.allowed, self.syntax, stays),
            false => (&|chars| chars <= room).add(&mut self.scratch.allowed, self.syntax, stays),
        }
    }

    /// If `is_open`, another reading allows all content, and only what closes the text is left to
    /// add.
    fn patterned_text(
        &mut self,
        reading: usize,
        rule: &TextRule,
        state: StateId,
        id: u16,
        is_open: bool,
    ) {
        let (lexicon, window) =
            (&self.syntax.lexicons[usize::from(id)], rule.length.after(self.cursor.chars()));
        let place = self.place(rule, state, Partial::None, Spelling::Shortest, id);
        let entry = match (is_open, id) {
            (true, _) => self.index.closings(&place),
            _ if self.index.takes_any_content(&place) => {
                self.any_content(id, u32::MAX, Spelling::Shortest);
                self.index.closings(&place)
            }
            (false, 0) => self.index.add_pattern(&place, self.canvas),
            // Only the lists outlive this step, if the tokens first close a free string.
            (false, _) => {
                let entry = self.index.rests(&place);
                self.scratch.allowed.extend_from_slice(&entry.tokens);
                entry
            }
        };
        if !entry.closings.is_empty() {
            let fits = |closing: u32| {
                row::has(&entry.closings, closing)
                    && window.contains(lexicon.closings[closing as usize].chars)
            };
            self.close_blindly(reading, &lexicon.later, &fits);
        }
    }

    fn place<'p>(
        &self,
        rule: &'p TextRule,
        state: StateId,
        partial: Partial,
        spelling: Spelling,
        lexicon: u16,
    ) -> Place<'p> {
        Place {
            rule,
            state,
            partial,
            spelling,
            chars: self.cursor.chars(),
            lexicon: Some((self.cursor.program().whitespace(), lexicon)),
        }
    }

    /// Adds tokens that close a text with different contents, judging what follows only once.
    #[inline]
    fn close_blindly(&mut self, reading: usize, tails: &Path, selection: impl Selection) {
        if !tails.is_empty() {
            let (here, blind_to) = (self.cursor.save(), self.blind_to);
            self.blind_to = blind_to.max(self.cursor.compared_within());
            if self.cursor.close_as(reading) {
                self.arrive(tails, selection);
            }
            self.blind_to = blind_to;
            self.cursor.restore(&here);
        }
    }

    /// Adds the tokens that go on from the middle of a character or an escape.
    pub(super) fn inside_character(&mut self, partial: Partial) {
        let (forest, root) = (&self.index.forest, self.index.all);
        for reading in 0..self.cursor.reading_count() {
            if let Reading::Text(rule, state, spelling) = self.cursor.reading(reading) {
                let entry = self
                    .index
                    .add_pattern(&self.place(rule, state, partial, spelling, 0), self.canvas);
                self.scratch.doubtful.extend_from_slice(&entry.doubtful);
            }
        }
        along_marked(&self.cursor, forest, root, &mut |tokens| {
            self.scratch.doubtful.extend_from_slice(tokens)
        });
        for reading in 0..self.cursor.reading_count() {
            if let Reading::Literals(left) = self.cursor.reading(reading) {
                let rests = left.range().map(|literal| {
                    &self.cursor.program().literals().get(literal)[self.cursor.depth() as usize..]
                });
                rests.filter_map(|rest| forest.descend(root, rest)).for_each(|closed| {
                    self.scratch.doubtful.extend_from_slice(forest.subtree(closed))
                });
            }
        }
    }
}
