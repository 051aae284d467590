//! The token budget: a token is allowed only if a known completion fits after it.
//!
//! The known completion of a position is the machine's, in the fewest tokens that can spell it.
//! Masks judge many tokens by one only where they reach the same completion, so they always agree
//! with [`Planner::fits`].

use foldhash::HashMap;
use maskloom_schema::machine::{
    Automaton, Branch, Completion, Cursor, Machine, Partial, Reading, Spot,
};
use smallvec::SmallVec;

use crate::fill::along_marked;
use crate::index::Index;
use crate::row;

/// The longest completion that is worked out, in bytes.
const MAX_COMPLETION: usize = 1 << 22;

/// Counts completions in tokens. It remembers the last one, since most end alike.
#[derive(Debug, Default)]
pub struct Planner {
    text: Vec<u8>,
    counted: Vec<u8>,
    /// For each suffix of `counted`, from the empty one: its fewest tokens, and the first of them.
    fewest: Vec<(u32, u32)>,
}

impl Planner {
    /// Whether some token could leave a completion that takes more than `left` tokens.
    #[inline]
    pub fn may_bind(
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        left: usize,
    ) -> bool {
        machine.reserve(automaton, index.most_opens) > left as u64
    }

    /// A completion that is too long to work out takes at least this many tokens.
    pub fn most_tokens(index: &Index) -> usize {
        MAX_COMPLETION / index.longest
    }

    fn complete(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        left: usize,
    ) -> Completion {
        self.text.clear();
        machine.complete(
            automaton,
            &mut self.text,
            left.saturating_mul(index.longest).min(MAX_COMPLETION),
        )
    }

    /// The fewest tokens that spell `self.text`; `u32::MAX` if none do.
    fn count(&mut self, index: &Index) -> u32 {
        let shared = self
            .text
            .iter()
            .rev()
            .zip(self.counted.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        self.fewest.resize(shared + 1, (0, 0));
        for start in (0..self.text.len() - shared).rev() {
            let (mut node, mut best) = (index.all, (u32::MAX, 0));
            for (&byte, &(rest, _)) in self.text[start..].iter().zip(self.fewest.iter().rev()) {
                let Some(child) = index.forest.child(node, byte) else { break };
                node = child;
                // Of several ids with these bytes, the last is the one that is not a fallback.
                if let Some(&token) = index.forest.values(node).last().filter(|_| rest < best.0) {
                    best = (rest + 1, token);
                }
            }
            self.fewest.push(best);
        }
        self.counted.clone_from(&self.text);
        self.fewest[self.text.len()].0
    }

    /// The fewest tokens that spell `text`, if any do.
    pub fn spell(&mut self, index: &Index, text: &[u8]) -> Option<Vec<u32>> {
        text.clone_into(&mut self.text);
        self.tokens(index)
    }

    fn tokens(&mut self, index: &Index) -> Option<Vec<u32>> {
        let (count, mut left) = (self.count(index), self.text.len());
        let next = |_| {
            let (_, token) = self.fewest[left];
            left -= index.text(token).len();
            token
        };
        (count != u32::MAX).then(|| (0..count).map(next).collect())
    }

    /// The tokens of the known completion, without an end token, unless it is too long to work out.
    pub fn plan(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
    ) -> Option<Vec<u32>> {
        (self.complete(index, automaton, machine, usize::MAX) != Completion::TooLong)
            .then(|| self.tokens(index))?
    }

    /// Whether the known completion takes at most `left` tokens.
    pub fn fits(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        left: usize,
    ) -> bool {
        match self.complete(index, automaton, machine, left) {
            Completion::TooLong => false,
            // Its bytes depend on the open string's, and so would its tokens. Its length does not.
            Completion::Steered => self.text.len() <= left,
            Completion::Found => self.text.len() <= left || self.count(index) as usize <= left,
        }
    }

    /// Takes out of a mask of text tokens those after which the known completion takes more than
    /// `left` tokens.
    pub fn narrow(
        &mut self,
        index: &Index,
        automaton: &Automaton,
        machine: &mut Machine,
        left: usize,
        row: &mut [u32],
    ) {
        let mut sieve = Sieve { planner: self, index, automaton, machine, left };
        let mut single = row.to_vec();
        if let Some(stoppers) = index.text_stoppers(automaton, sieve.machine) {
            // The caller ends free text once its own completion no longer fits.
            single = row::from_tokens(
                row.len(),
                stoppers.tokens.iter().copied().filter(|&token| row::has(row, token)),
            )
            .into();
        } else if let Some(mut alike) = sieve.text_tokens(row) {
            single.iter_mut().zip(&alike).for_each(|(word, alike)| *word &= !alike);
            sieve.narrow_text(&mut alike);
            row.copy_from_slice(&alike);
        }
        let is_in_free_string = sieve
            .string()
            .and_then(|cursor| cursor.free_string())
            .is_some_and(|(_, window)| window.min == 0);
        let mut verdicts = HashMap::default();
        row::tokens(&single).for_each(|token| {
            row::put(row, token, sieve.passes_as_its_kin(token, is_in_free_string, &mut verdicts))
        });
    }
}

/// One mask being narrowed.
struct Sieve<'a> {
    planner: &'a mut Planner,
    index: &'a Index,
    automaton: &'a Automaton,
    machine: &'a mut Machine,
    left: usize,
}

/// The text rules that are alive, by address and state, and the characters so far.
type Signature = (SmallVec<[(usize, usize); 2]>, u32);

impl<'a> Sieve<'a> {
    /// As [`Self::passes`], but only once for tokens that differ just in what no completion depends
    /// on: the content of the free string that they close, or the end of the value that they stop
    /// in.
    fn passes_as_its_kin(
        &mut self,
        token: u32,
        is_in_free_string: bool,
        verdicts: &mut HashMap<(&'a [u8], bool), bool>,
    ) -> bool {
        let (here, bytes) = (self.machine.save(), self.index.text(token));
        if bytes.contains(&b'\\') || !self.machine.push(self.automaton, bytes) {
            self.machine.restore(&here);
            return self.passes(token);
        }
        let mut kin =
            &bytes[bytes.iter().position(|&byte| is_in_free_string && byte == b'"').unwrap_or(0)..];
        let mut is_cut = false;
        if self.machine.branch_count() == 1
            && let Branch::Json(cursor, _) = self.machine.branch(self.automaton, 0)
            && cursor.is_finished_but_for_closing()
        {
            let is_in_string = matches!(cursor.spot(), Spot::Text(_));
            let is_kept =
                |byte: &u8| if is_in_string { *byte == b'"' } else { !byte.is_ascii_digit() };
            (kin, is_cut) =
                (&kin[..kin.iter().rposition(is_kept).map_or(0, |last| last + 1)], true);
        }
        let fits = *verdicts.entry((kin, is_cut)).or_insert_with(|| {
            self.planner.fits(self.index, self.automaton, self.machine, self.left)
        });
        self.machine.restore(&here);
        fits
    }

    fn passes(&mut self, token: u32) -> bool {
        let here = self.machine.save();
        let fits = self.machine.push(self.automaton, self.index.text(token))
            && self.planner.fits(self.index, self.automaton, self.machine, self.left);
        self.machine.restore(&here);
        fits
    }

    /// The cursor, if the machine is between two characters of a string and nowhere else.
    fn string(&mut self) -> Option<Cursor<'_>> {
        match (self.machine.branch_count() == 1).then(|| self.machine.branch(self.automaton, 0))? {
            Branch::Json(cursor, _) if cursor.spot() == Spot::Text(Partial::None) => Some(cursor),
            _ => None,
        }
    }

    /// The allowed tokens whose completion follows from their [`Signature`], if the place has any.
    fn text_tokens(&mut self, row: &[u32]) -> Option<Vec<u32>> {
        let index = self.index;
        self.signature()?;
        let mut alike: Vec<u32> =
            row.iter().zip(&index.content.plain).map(|(word, plain)| word & plain).collect();
        if let Some(cursor) = self.string() {
            along_marked(&cursor, &index.forest, index.all, &mut |tokens| {
                tokens.iter().for_each(|&token| row::put(&mut alike, token, false))
            });
        }
        Some(alike)
    }

    fn signature(&mut self) -> Option<Signature> {
        let mut states = SmallVec::new();
        if let Some(cursor) = self.string() {
            for reading in 0..cursor.reading_count() {
                if let Reading::Text(rule, state, _) = cursor.reading(reading) {
                    states.push((std::ptr::from_ref(rule).addr(), state.index()));
                }
            }
            return Some((states, cursor.chars()));
        }
        for branch in 0..self.machine.branch_count() {
            match self.machine.branch(self.automaton, branch) {
                Branch::Regex(rule, state, Partial::None, false) => {
                    states.push((std::ptr::from_ref(rule).addr(), state.index()))
                }
                Branch::End => {}
                _ => return None,
            }
        }
        Some((states, 0))
    }

    fn narrow_text(&mut self, alike: &mut [u32]) {
        let content = &self.index.content;
        // In free text, a token's length is all that counts, and only up to the last minimum.
        let mut telling = Some(0);
        match self.string() {
            None => telling = None,
            Some(cursor) => {
                for reading in 0..cursor.reading_count() {
                    match cursor.reading(reading) {
                        Reading::Text(rule, ..) if rule.pattern.is_some() => telling = None,
                        Reading::Text(rule, ..) => {
                            let window = rule.length.after(cursor.chars());
                            let most = if window.is_open() || cursor.reading_count() == 1 {
                                window.min
                            } else {
                                window.max.saturating_add(1)
                            };
                            telling = telling.map(|telling| most.max(telling));
                        }
                        Reading::Literals(_) => {}
                    }
                }
            }
        }
        let Some(telling) = telling.map(|telling| telling.clamp(1, content.longest())) else {
            return self.narrow_patterned(alike);
        };
        for chars in 1..=telling {
            let last = if chars == telling { content.longest() } else { chars };
            if content
                .between(chars - 1, last)
                .iter()
                .find(|&&token| row::has(alike, token))
                .is_some_and(|&token| !self.passes(token))
            {
                let group = content.at_most(last).iter().zip(content.at_most(chars - 1));
                alike
                    .iter_mut()
                    .zip(group)
                    .for_each(|(word, (within, shorter))| *word &= !within | shorter);
            }
        }
    }

    fn narrow_patterned(&mut self, alike: &mut [u32]) {
        if self.has_room_for_any_text() {
            return;
        }
        let (mut verdicts, here) = (HashMap::default(), self.machine.save());
        for token in Vec::from_iter(row::tokens(alike)) {
            self.machine.push(self.automaton, self.index.text(token));
            let signature = self.signature();
            let fits = *verdicts.entry(signature).or_insert_with(|| {
                self.planner.fits(self.index, self.automaton, self.machine, self.left)
            });
            row::put(alike, token, fits);
            self.machine.restore(&here);
        }
    }

    /// Whether the completion fits however the open text goes on. Finishing the text takes at most
    /// a token for each byte, and what follows it stays the same.
    fn has_room_for_any_text(&mut self) -> bool {
        let Some(cursor) = self.string().filter(Cursor::has_one_chain) else { return false };
        let Reading::Text(rule, ..) = cursor.reading(0) else { return false };
        // Cutting the present completion at its closing quote splits one token at most.
        let slack = rule.longest_completion() as usize + self.index.longest_closer;
        self.left
            .checked_sub(slack)
            .is_some_and(|left| self.planner.fits(self.index, self.automaton, self.machine, left))
    }
}
