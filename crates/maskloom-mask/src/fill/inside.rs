//! Masks inside strings: a stored row or list for text, and a joint walk of two tries for literals.

use maskloom_schema::language::StateId;
use maskloom_schema::machine::{Cursor, Known, Partial, Reading, Spelling};
use maskloom_schema::{Span, TextRule};

use super::Filler;
use super::outside::{Every, Selection};
use crate::index::syntax::Lexicon;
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
        // Whether text of any content is allowed, which leaves literals nothing to add.
        let mut is_open = false;
        for reading in 0..self.cursor.reading_count() {
            match self.cursor.reading(reading) {
                Reading::Text(rule @ TextRule { pattern: None, .. }, _, spelling) => {
                    is_open |= rule.length.is_open();
                    self.free_text(reading, rule, spelling, id);
                }
                Reading::Text(rule, state, _) => self.patterned_text(reading, rule, state, id),
                Reading::Literals(_) => {}
            }
        }
        let (syntax, depth, doubtful) = (self.syntax, self.cursor.depth(), &mut *self.doubtful);
        // What closes a literal, or anything that has come, is few enough to try.
        let mut doubt_closings = |closings: &[u32]| {
            for &closing in closings {
                doubtful.extend_from_slice(
                    &syntax.others[lexicon.closings[closing as usize].tokens.range()],
                );
            }
        };
        for reading in 0..self.cursor.reading_count() {
            if let Reading::Literals(left) = self.cursor.reading(reading) {
                let cursor = &self.cursor;
                if !is_open {
                    let row = self.canvas.row();
                    along_literals(
                        cursor,
                        forest,
                        root,
                        left,
                        depth,
                        &|left| cursor.allows_some(reading, left),
                        &mut |tokens, _| row::set_all(row, tokens),
                    );
                }
                let mut visit = |closings: &[u32], is_whole| {
                    doubt_closings(if is_whole { closings } else { &[] })
                };
                along_literals(
                    cursor,
                    &syntax.forest,
                    lexicon.closing_trie,
                    left,
                    depth,
                    &|_| true,
                    &mut visit,
                );
            }
        }
        if self.cursor.is_compared() {
            along_known(
                &self.cursor,
                &syntax.forest,
                lexicon.closing_trie,
                self.cursor.known(),
                &mut doubt_closings,
            );
            if self.cursor.may_corner(lexicon.longest) {
                self.doubt_corners(forest, root);
            }
        }
        if !(lexicon.at_once.own.is_empty() && lexicon.at_once.beyond.is_empty()) {
            let here = self.cursor.save();
            if self.cursor.step(b'"') {
                self.arrive(&lexicon.at_once, Every::<true>);
            }
            self.cursor.restore(&here);
        }
    }

    #[inline]
    fn free_text(&mut self, reading: usize, rule: &TextRule, spelling: Spelling, id: u16) {
        let (lexicon, window) =
            (&self.syntax.lexicons[usize::from(id)], rule.length.after(self.cursor.chars()));
        if id == 0 {
            self.canvas.add(self.index.content.at_most(window.max));
            if spelling == Spelling::Any {
                let row = self.canvas.row();
                self.index
                    .content
                    .escaped
                    .iter()
                    .filter(|&&(_, chars)| u32::from(chars) <= window.max)
                    .for_each(|&(token, _)| row::set(row, token));
            }
        } else {
            let stays =
                if spelling == Spelling::Any { lexicon.stays } else { lexicon.stays_shortest };
            let (tokens, chars) =
                (&self.syntax.tokens[stays.range()], &self.syntax.tags[stays.range()]);
            match window.max >= lexicon.longest {
                true => self.canvas.set_all(tokens),
                false => (&|chars| chars <= window.max).add(self.canvas.row(), tokens, chars),
            }
        }
        if window.min <= 1
            && window.max >= lexicon.longest_closing
            && (spelling == Spelling::Any || lexicon.closings_are_shortest)
        {
            return self.close_later(reading, lexicon, Every::<false>);
        }
        let fits = |closing: u32| {
            let closing = &lexicon.closings[closing as usize];
            window.contains(closing.chars) && (closing.is_shortest || spelling == Spelling::Any)
        };
        self.close_later(reading, lexicon, &fits);
    }

    fn patterned_text(&mut self, reading: usize, rule: &TextRule, state: StateId, id: u16) {
        let (lexicon, window) =
            (&self.syntax.lexicons[usize::from(id)], rule.length.after(self.cursor.chars()));
        let entry = self.index.add_pattern(
            &self.place(rule, state, Partial::None, Spelling::Shortest, id),
            self.canvas,
        );
        if !entry.closings.is_empty() {
            let fits = |closing: u32| {
                row::has(&entry.closings, closing)
                    && window.contains(lexicon.closings[closing as usize].chars)
            };
            self.close_later(reading, lexicon, &fits);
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

    /// Adds the tokens that first add to a text and then close it, judging what follows only once.
    #[inline]
    fn close_later(&mut self, reading: usize, lexicon: &Lexicon, selection: impl Selection) {
        if !lexicon.closings.is_empty() {
            let here = self.cursor.save();
            if self.cursor.close_as(reading) {
                self.arrive(&lexicon.later, selection);
            }
            self.cursor.restore(&here);
        }
    }

    /// Doubts the tokens that follow a literal or something that has come, where that may be a dead end.
    #[cold]
    fn doubt_corners(&mut self, forest: &Forest, root: NodeId) {
        along_marked(&self.cursor, forest, root, &mut |tokens| {
            self.doubtful.extend_from_slice(tokens)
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
                self.doubtful.extend_from_slice(&entry.doubtful);
            }
        }
        self.doubt_corners(forest, root);
        for reading in 0..self.cursor.reading_count() {
            if let Reading::Literals(left) = self.cursor.reading(reading) {
                let rests = left.range().map(|literal| {
                    &self.cursor.program().literals().get(literal)[self.cursor.depth() as usize..]
                });
                rests
                    .filter_map(|rest| forest.descend(root, rest))
                    .for_each(|closed| self.doubtful.extend_from_slice(forest.subtree(closed)));
            }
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
            visit(forest.values(child), true);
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
