//! Masks inside strings: a stored row or list for text, and a joint walk of two tries for literals.

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{Cursor, Known, Partial, Reading, Spelling};
use maskloom_schema::{Span, TextRule};

use super::outside::{Every, Selection};
use super::{Filler, Scratch};
use crate::index::syntax::{Lexicon, Path, Syntax};
use crate::index::trie::{Forest, NodeId};
use crate::pattern::Place;
use crate::row;

impl<'a> Filler<'a, '_> {
    /// Adds the tokens of a lexicon, whose rests begin where the cursor stands.
    pub(super) fn inside(&mut self, id: u16) {
        let lexicon = &self.syntax.lexicons[usize::from(id)];
        let (forest, root) = if id == 0 {
            (&self.index.forest, self.index.all)
        } else {
            (&self.syntax.forest, lexicon.trie)
        };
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
        let may_merge = texts == 1
            && !ends_literal
            && self.cursor.known_after(self.cursor.known(), b'"') == Known::NONE;
        for reading in 0..self.cursor.reading_count() {
            match self.cursor.reading(reading) {
                Reading::Text(rule @ TextRule { pattern: None, .. }, _, spelling) => {
                    must_close_at_once &= !self.free_text(reading, rule, spelling, id, may_merge)
                }
                Reading::Text(rule, state, _) => {
                    self.patterned_text(reading, rule, state, id, is_open)
                }
                Reading::Literals(left) => {
                    let Self { cursor, scratch, syntax, .. } = self;
                    if !is_open {
                        let mut allow = |tokens: &[u32], _| {
                            tokens.iter().for_each(|&token| scratch.allowed.push(token))
                        };
                        along_literals(
                            cursor,
                            forest,
                            root,
                            left,
                            depth,
                            &|left| cursor.allows_some(reading, left),
                            &mut allow,
                        );
                    }
                    // What closes a literal is few enough to try.
                    if literals.have_ending(left, &lexicon.closing_ends) {
                        let mut doubt = |closings: &[u32], is_whole| {
                            scratch.doubt_closings(
                                syntax,
                                lexicon,
                                if is_whole { closings } else { &[] },
                            )
                        };
                        along_literals(
                            cursor,
                            &syntax.forest,
                            lexicon.closing_trie,
                            left,
                            depth,
                            &|_| true,
                            &mut doubt,
                        );
                    }
                }
            }
        }
        if self.cursor.is_compared() && (texts > 0 || self.cursor.has_rivals()) {
            let Self { cursor, scratch, syntax, .. } = self;
            along_known(
                cursor,
                &syntax.forest,
                lexicon.closing_trie,
                cursor.known(),
                &mut |closings| scratch.doubt_closings(syntax, lexicon, closings),
            );
            if self.cursor.may_corner(lexicon.longest) {
                self.doubt_corners(forest, root);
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
        if id == 0 {
            self.canvas.add(self.index.content.at_most(window.max));
        }
        let stays = if spelling == Spelling::Any { lexicon.stays } else { lexicon.stays_shortest };
        match window.max >= lexicon.longest {
            true => Every.add(&mut self.scratch.allowed, self.syntax, stays),
            false => {
                (&|chars| chars <= window.max).add(&mut self.scratch.allowed, self.syntax, stays)
            }
        }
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

    /// Doubts the tokens that follow a literal or something that has come, where that may be a dead
    /// end.
    #[cold]
    fn doubt_corners(&mut self, forest: &Forest, root: NodeId) {
        along_marked(&self.cursor, forest, root, &mut |tokens| {
            self.scratch.doubtful.extend_from_slice(tokens)
        });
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
        self.doubt_corners(forest, root);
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

impl Scratch {
    fn doubt_closings(&mut self, syntax: &Syntax, lexicon: &Lexicon, closings: &[u32]) {
        for &closing in closings {
            self.doubtful.extend_from_slice(
                &syntax.others[lexicon.closings[closing as usize].tokens.range()],
            );
        }
    }
}

/// Calls `visit` with the values of each key below `node` that some of the literals `left` go on
/// with, short of their closing quote, and with whether one of them closes there.
fn along_literals(
    cursor: &Cursor,
    forest: &Forest,
    mut node: NodeId,
    left: Span,
    depth: u32,
    is_wanted: &impl Fn(Span) -> bool,
    visit: &mut impl FnMut(&[u32], bool),
) {
    let literals = cursor.program().literals();
    if left.len() == 1 {
        let spelling = &literals.get(left.start as usize)[depth as usize..];
        if is_wanted(left) {
            for (at, &byte) in spelling[..spelling.len() - 1].iter().enumerate() {
                let Some(child) = forest.child(node, byte) else { return };
                visit(forest.values(child), at + 2 == spelling.len());
                node = child;
            }
        }
        return;
    }
    for (byte, branch) in literals.branches(left, depth) {
        let is_closed =
            byte == b'"' && literals.get(branch.start as usize).len() == depth as usize + 1;
        if !is_closed
            && is_wanted(branch)
            && let Some(child) = forest.child(node, byte)
        {
            visit(forest.values(child), literals.can_close(branch, depth + 1));
            along_literals(cursor, forest, child, branch, depth + 1, is_wanted, visit);
        }
    }
}

/// Calls `visit` with the values of each key below `node` that something used goes on with.
fn along_known(
    cursor: &Cursor,
    forest: &Forest,
    node: NodeId,
    known: Known,
    visit: &mut impl FnMut(&[u32]),
) {
    cursor.known_branches(known, |byte, next| {
        if let Some(child) = forest.child(node, byte) {
            visit(forest.values(child));
            along_known(cursor, forest, child, next, visit);
        }
    });
}

/// Calls `visit` with the tokens after which the open string is still on its way to a literal or to
/// something used.
pub(crate) fn along_marked(
    cursor: &Cursor,
    forest: &Forest,
    root: NodeId,
    visit: &mut impl FnMut(&[u32]),
) {
    along_known(cursor, forest, root, cursor.known(), visit);
    for reading in 0..cursor.reading_count() {
        if let Reading::Literals(left) = cursor.reading(reading) {
            along_literals(
                cursor,
                forest,
                root,
                left,
                cursor.depth(),
                &|_| true,
                &mut |tokens, _| visit(tokens),
            );
        }
    }
}
