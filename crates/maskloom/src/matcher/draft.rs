//! Speculative decoding: questions about tokens that are not accepted yet.

use super::{MatchError, Matcher};

impl Matcher {
    /// How many tokens at the start of `draft` may come next. Nothing changes.
    pub fn check_draft(&mut self, draft: &[u32]) -> usize {
        let len = self.tokens.len();
        let allowed = self.without_shaping(|this| {
            draft.iter().take_while(|&&token| this.accept(token).is_ok()).count()
        });
        self.truncate(len);
        allowed
    }

    /// Fills `draft.len() + 1` rows of [`Self::mask_words`] words: row `i` is the mask after
    /// `draft[..i]`, or zero if one of those is refused. Gives [`Self::check_draft`]'s answer.
    /// Nothing changes.
    ///
    /// # Errors
    /// If `rows` is too short.
    pub fn fill_draft_masks(
        &mut self,
        draft: &[u32],
        rows: &mut [u32],
    ) -> Result<usize, MatchError> {
        let (len, words) = (self.tokens.len(), self.mask_words());
        let rows = self.rows_for(draft, rows)?;
        let mut allowed = 0;
        self.fill_mask(&mut rows[..words])?;
        while draft.get(allowed).is_some_and(|&token| self.accept(token).is_ok()) {
            allowed += 1;
            self.fill_mask(&mut rows[allowed * words..][..words])?;
        }
        rows[(allowed + 1) * words..].fill(0);
        self.truncate(len);
        Ok(allowed)
    }

    /// Fills `tokens.len() + 1` rows of [`Self::mask_words`] words for a tree of drafts. Node `i`
    /// is `tokens[i]` after node `parents[i]`, or after the present position if that is `None`. Row
    /// 0 is the present mask, and row `i + 1` the mask after node `i`, or zero if the way there is
    /// refused. Nothing changes.
    ///
    /// # Errors
    /// If `rows` is too short, or a node does not come after its parent.
    pub fn fill_tree_masks(
        &mut self,
        tokens: &[u32],
        parents: &[Option<usize>],
        rows: &mut [u32],
    ) -> Result<(), MatchError> {
        let is_bad = |node: usize| {
            node >= tokens.len()
                || parents
                    .get(node)
                    .is_none_or(|parent| parent.is_some_and(|parent| parent >= node))
        };
        if let Some(node) = (0..tokens.len().max(parents.len())).find(|&node| is_bad(node)) {
            return Err(MatchError::BadParent { node });
        }
        let (len, words) = (self.tokens.len(), self.mask_words());
        let rows = self.rows_for(tokens, rows)?;
        let mut by_parent: Vec<_> = parents.iter().copied().zip(0..).collect();
        by_parent.sort_unstable();
        let children = |parent: Option<usize>| {
            let first = by_parent.partition_point(|&(other, _)| other < parent);
            by_parent[first..]
                .iter()
                .take_while(move |&&(other, _)| other == parent)
                .map(|&(_, node)| node)
        };
        self.fill_mask(&mut rows[..words])?;
        // Each node comes with the number of tokens before it, or with none below a refused one.
        let mut pending: Vec<(usize, _)> = children(None).map(|node| (node, Some(len))).collect();
        while let Some((node, before)) = pending.pop() {
            let row = &mut rows[(node + 1) * words..][..words];
            let after = before.and_then(|before| {
                self.truncate(before);
                self.accept(tokens[node]).ok().map(|()| before + 1)
            });
            match after {
                Some(_) => self.fill_mask(row)?,
                None => row.fill(0),
            }
            pending.extend(children(Some(node)).map(|child| (child, after)));
        }
        self.truncate(len);
        Ok(())
    }

    /// The part of `rows` that the present position and `tokens` take.
    fn rows_for<'r>(
        &self,
        tokens: &[u32],
        rows: &'r mut [u32],
    ) -> Result<&'r mut [u32], MatchError> {
        let needed = (tokens.len() + 1).saturating_mul(self.mask_words());
        MatchError::check_room(needed, rows.len()).map(|()| &mut rows[..needed])
    }
}
