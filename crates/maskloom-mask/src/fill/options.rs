//! Masks of a choice among strings: a joint walk of the options' trie and the tokens'.

use maskloom_schema::Pattern;
use maskloom_schema::language::StateId;
use maskloom_schema::machine::Spelling;

use super::Scratch;
use crate::cache::Key;
use crate::index::Index;
use crate::index::trie::{Forest, NodeId};
use crate::row::{Canvas, TokenSet};

/// A walk that reached this many nodes is worth its place in the cache.
const MANY_NODES: usize = 24;

/// The nodes of the token trie that a walk has reached, each with its state.
pub(super) type Reached = Vec<(NodeId, StateId)>;

impl Index {
    /// Allows the tokens that go on from `state` in a language that is a list.
    pub(super) fn add_options(
        &self,
        options: &Pattern,
        state: StateId,
        canvas: &mut Canvas,
        Scratch { allowed, reached, .. }: &mut Scratch,
    ) {
        match self.cache.find(&Key::Options(options.id(), state)) {
            Some(entry) => self.add_entry(&entry, Spelling::Raw, canvas),
            None => self.walk_options(options, state, allowed, reached),
        }
    }

    /// Appends the same tokens to `allowed`, and caches them if that took long.
    pub(crate) fn walk_options(
        &self,
        options: &Pattern,
        start: StateId,
        allowed: &mut Vec<u32>,
        reached: &mut Reached,
    ) {
        let (forest, first, mut done) = (&self.forest, allowed.len(), 0);
        reached.clear();
        reached.push((self.all, start));
        // Level by level, so that the reads of a level's nodes from memory overlap.
        while done < reached.len() {
            let level = std::mem::replace(&mut done, reached.len())..done;
            forest.fetch(reached[level.clone()].iter().map(|&(node, _)| node));
            for at in level {
                let (node, state) = reached[at];
                forest.values(node).iter().for_each(|&token| allowed.push(token));
                for (class, target) in options.edges(state) {
                    let (c, _) = options.class_ranges(class)[0];
                    reached.extend(after(forest, node, c, allowed).map(|child| (child, target)));
                }
            }
        }
        if reached.len() >= MANY_NODES {
            let tokens = TokenSet::of_tokens(&allowed[first..], self.text_row.len());
            self.cache.insert(Key::Options(options.id(), start), tokens.into());
        }
    }
}

/// The node after `c`. The tokens that end inside it are added to `allowed`.
#[inline]
fn after(forest: &Forest, mut node: NodeId, c: char, allowed: &mut Vec<u32>) -> Option<NodeId> {
    for (at, byte) in c.encode_utf8(&mut [0; 4]).bytes().enumerate() {
        if at > 0 {
            allowed.extend(forest.values(node));
        }
        node = forest.child(node, byte)?;
    }
    Some(node)
}
