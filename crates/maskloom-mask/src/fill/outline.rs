//! Masks where the output has several readings, or is not JSON.

use std::sync::Arc;

use maskloom_schema::machine::{Automaton, Branch, ByteSet, Machine, Partial, Spelling};
use smallvec::SmallVec;

use super::routes::{Routes, Step};
use super::{Scratch, is_narrow};
use crate::cache::{Entry, Key};
use crate::index::trie::NodeId;
use crate::index::{Index, texts};
use crate::pattern::Place;
use crate::row::{self, Canvas, TokenSet};

/// A mask that tried the machine this often is worth its place in the cache.
const MANY_TRIES: usize = 24;
/// A prefix that tokens go on from in this many ways, as a space is, starts thousands of them.
const MANY_CHILDREN: usize = 100;

impl Index {
    /// Makes the mask from each branch of the machine, unless the cache has it.
    #[inline(never)]
    pub(super) fn fill_branches(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        canvas: &mut Canvas,
        scratch: &mut Scratch,
    ) {
        // A regex that nothing follows tries no token, and has its own entries.
        let may_try = (0..machine.branch_count()).any(|branch| {
            !matches!(machine.branch(automaton, branch), Branch::End | Branch::Regex(.., false))
        });
        let key = may_try.then(|| machine.waypoint(automaton)).flatten().map(Key::Waypoint);
        if let Some(entry) = key.as_ref().and_then(|key| self.cache.find(key)) {
            return self.add_entry(&entry, Spelling::Raw, canvas);
        }
        let walked = self.add_branches(automaton, machine, canvas, scratch);
        let tries = walked + scratch.doubtful.len();
        if let Some(mut routes) = Routes::new(automaton, machine, scratch.doubtful.len()) {
            let row = canvas.row();
            scratch.doubtful.retain(|&token| {
                let step = routes.follow(automaton, machine, self.text(token));
                row::put(row, token, matches!(step, Step::To(_)));
                matches!(step, Step::Astray)
            });
        }
        self.settle(automaton, machine, scratch, canvas.row());
        if let Some(key) = key.filter(|_| tries >= MANY_TRIES) {
            self.cache.insert(key, TokenSet::of_row(canvas.row()).into());
        }
    }

    /// Gives the number of bytes that it tried on the machine.
    fn add_branches(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        canvas: &mut Canvas,
        scratch: &mut Scratch,
    ) -> usize {
        if let Some(stoppers) = self.text_stoppers(automaton, machine) {
            canvas.add(&self.text_row);
            scratch.doubtful.extend_from_slice(&stoppers.tokens);
            return 0;
        }
        let (mut narrow, mut sequels) = (SmallVec::<usize, 16>::new(), ByteSet::default());
        for branch in 0..machine.branch_count() {
            match machine.branch(automaton, branch) {
                Branch::Json(cursor, has_sequel) if !is_narrow(&cursor, has_sequel) => {
                    self.filler(cursor, has_sequel, canvas, scratch).fill()
                }
                Branch::Regex(rule, state, Partial::None, false) if rule.language().is_list() => {
                    self.add_options(rule.language(), state, canvas, scratch)
                }
                Branch::Regex(rule, state, partial, has_sequel) => {
                    let spelling = Spelling::Raw;
                    let place = Place { rule, state, partial, chars: 0, spelling, lexicon: None };
                    match *self.add_pattern(&place, canvas).layers {
                        _ if !has_sequel => {}
                        [] => narrow.push(branch),
                        _ => sequels = sequels | machine.sequel_bytes(automaton, branch),
                    }
                }
                Branch::End => {}
                _ => narrow.push(branch),
            }
        }
        if sequels != ByteSet::default() {
            self.doubt_crossings(automaton, machine, sequels, canvas.row(), scratch);
        }
        if narrow.is_empty() {
            return 0;
        }
        let here = machine.save();
        machine.keep_branches(automaton, |branch| narrow.binary_search(&branch).is_ok());
        let walked = self.walk(automaton, machine, self.all, canvas.row(), scratch);
        machine.restore(&here);
        walked
    }

    /// Doubts the tokens that may start in a regex and end in what follows it, which starts with one of
    /// `sequels`.
    fn doubt_crossings(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        sequels: ByteSet,
        row: &[u32],
        scratch: &mut Scratch,
    ) {
        let crossing = self.holding(sequels);
        let firsts = machine.next_bytes(automaton);
        let is_open =
            |&&token: &&u32| !row::has(row, token) && firsts.contains(self.text(token)[0]);
        scratch.doubtful.extend(crossing.tokens.iter().filter(is_open));
    }

    /// The tokens that hold one of `bytes` after their first.
    pub(crate) fn holding(&self, bytes: ByteSet) -> Arc<Entry> {
        self.cache.get(Key::Holding(bytes), || {
            let found = texts(self.vocabulary())
                .filter(|(_, text)| text[1..].iter().any(|&byte| bytes.contains(byte)));
            Entry { tokens: found.map(|(token, _)| token).collect(), ..Entry::default() }
        })
    }

    /// Allows the tokens below `node` by running the machine along the trie, and counts its tries.
    /// Where many go on into a regex or free text, it doubts them instead.
    fn walk(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
        node: NodeId,
        row: &mut [u32],
        scratch: &mut Scratch,
    ) -> usize {
        let (bytes, here, mut tries) = (machine.next_bytes(automaton), machine.save(), 0);
        self.forest.for_children_in(node, bytes, |byte, child| {
            tries += 1;
            if machine.push(automaton, &[byte]) {
                row::set_all(row, self.forest.values(child));
                let below = self.forest.children(child).len();
                if below >= MANY_CHILDREN && is_in_text(automaton, machine) {
                    scratch.doubtful.extend_from_slice(self.forest.subtree(child));
                } else if below > 0 {
                    tries += self.walk(automaton, machine, child, row, scratch);
                }
            }
            machine.restore(&here);
        });
        tries
    }
}

fn is_in_text(automaton: &Automaton, machine: &mut Machine) -> bool {
    (0..machine.branch_count()).any(|branch| {
        matches!(machine.branch(automaton, branch), Branch::Regex(..) | Branch::Text(..))
    })
}
