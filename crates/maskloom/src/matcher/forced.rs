//! What comes next, in bytes: for jumping forward, and for telling people.

use maskloom_mask::Planner;
use maskloom_schema::machine::{Branch, Reading, Spot};

use super::Matcher;
use crate::grammar::Compiled;

/// The most bytes that one call reports as forced.
const MAX_FORCED: usize = 1 << 12;
/// The most alternatives that [`Matcher::expected`] spells out.
const MAX_SHOWN: usize = 12;

impl Matcher {
    /// Runs `look` on the matcher, and then puts its machine back.
    fn peek<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let here = self.machine.save();
        self.stop_thinking();
        let seen = look(self);
        self.machine.restore(&here);
        seen
    }

    /// How many bytes at the start of `bytes` may come next, whatever the budget. Nothing changes.
    pub fn check_bytes(&mut self, bytes: &[u8]) -> usize {
        self.peek(|this| {
            bytes
                .iter()
                .take_while(|&&byte| {
                    this.end.is_none() && this.machine.push(&this.grammar.automaton, &[byte])
                })
                .count()
        })
    }

    /// The bytes that every allowed continuation starts with, up to 4,096 of them. Nothing changes.
    ///
    /// Flexible white space is a choice at every gap, so the other styles force far more.
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        self.peek(Self::read_forced)
    }

    /// Moves the machine past the forced bytes.
    fn read_forced(&mut self) -> Vec<u8> {
        let (automaton, machine, mut forced) =
            (&self.grammar.automaton, &mut self.machine, Vec::new());
        while forced.len() < MAX_FORCED
            && let Some(byte) = machine.forced_byte(automaton)
        {
            machine.push(automaton, &[byte]);
            forced.push(byte);
        }
        forced
    }

    /// The forced bytes as the model's own tokenizer would give them, to be accepted without
    /// running the model. The last tokens are held back where a longer token could take their
    /// place. Nothing changes.
    pub fn forced_tokens(&mut self) -> Vec<u32> {
        let mut tokens = self.peek(|this| {
            let forced = this.read_forced();
            let Compiled { index, automaton, .. } = &*this.grammar;
            if forced.is_empty() || index.can_extend(automaton, &mut this.machine, &forced) {
                return Vec::new();
            }
            let open = this.open_name(&forced).unwrap_or(forced.len());
            let (mut tokens, vocabulary) = (this.tokenize(&forced[..open]), index.vocabulary());
            let mut start = 0;
            let settled = tokens.iter().take_while(|&&token| {
                let rest = &forced[start..];
                let Some(text) = vocabulary.text(token) else {
                    start += vocabulary.special_name(token).map_or(0, str::len);
                    return true;
                };
                start += text.len();
                !index.can_extend(automaton, &mut this.machine, rest)
            });
            tokens.truncate(settled.count());
            tokens
        });
        if self.budget.is_some() || !self.grammar.markers.inner.is_empty() {
            tokens.truncate(self.check_draft(&tokens));
        }
        tokens
    }

    /// Where the name of a special token starts that the forced bytes leave unfinished, or that of
    /// an end token. To spell any of it would rule the token out.
    fn open_name(&self, forced: &[u8]) -> Option<usize> {
        let Compiled { index, markers, .. } = &*self.grammar;
        let start = |token: &u32, unforced: usize| {
            let name = index.vocabulary().special_name(*token)?.as_bytes();
            let length = (1..=name.len().checked_sub(unforced)?)
                .rfind(|&length| forced.ends_with(&name[..length]))?;
            Some(forced.len() - length)
        };
        let inner = markers.inner.iter().filter_map(|token| start(token, 1));
        inner.chain(markers.ends.iter().filter_map(|token| start(token, 0))).min()
    }

    /// Tokens for as much of `bytes` as is whole characters, with special tokens for their names.
    fn tokenize(&self, bytes: &[u8]) -> Vec<u32> {
        let Compiled { index, markers, .. } = &*self.grammar;
        let vocabulary = index.vocabulary();
        let (mut text, mut tokens) =
            (bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()), Vec::new());
        while !text.is_empty() {
            let names = markers
                .inner
                .iter()
                .filter_map(|&marker| Some((vocabulary.special_name(marker)?, marker)));
            let next = names
                .filter_map(|(name, marker)| Some((text.find(name)?, name, marker)))
                .min_by_key(|&(at, name, _)| (at, !name.len()));
            let (plain, rest) = text.split_at(next.map_or(text.len(), |(at, ..)| at));
            let before = tokens.last().or(self.tokens.last()).copied();
            let Some(encoded) = index
                .encode_after(before, plain)
                .or_else(|| Planner::default().spell(index, plain.as_bytes()))
            else {
                break;
            };
            tokens.extend(encoded.into_iter().chain(next.map(|(.., marker)| marker)));
            text = &rest[next.map_or(0, |(_, name, _)| name.len())..];
        }
        tokens
    }

    /// Says for people what may come next, such as ``` `,`, `}` or white space ```.
    pub fn expected(&mut self) -> String {
        let mut ways = if self.end.is_some() { Vec::new() } else { self.peek(Self::ways_on) };
        if ways.len() > MAX_SHOWN {
            let hidden = ways.split_off(MAX_SHOWN - 1).len();
            ways.push(format!("one of {hidden} more"));
        }
        ways.extend(self.is_complete().then(|| "the end".into()));
        match ways.pop() {
            Some(last) if !ways.is_empty() => format!("{} or {last}", ways.join(", ")),
            last => last.unwrap_or_default(),
        }
    }

    fn ways_on(&mut self) -> Vec<String> {
        let grammar = self.grammar.clone();
        let allowed: Vec<u8> = (0..=u8::MAX)
            .filter(|&byte| self.machine.allows(&grammar.automaton, &[byte]))
            .collect();
        let is_in_text = (0..self.machine.branch_count()).any(|branch| {
            match self.machine.branch(&grammar.automaton, branch) {
                Branch::Json(cursor, _) => matches!(cursor.spot(), Spot::Text(_)),
                other => matches!(other, Branch::Text(..) | Branch::Regex(..)),
            }
        });
        if allowed.len() > 64 {
            let quote = if allowed.contains(&b'"') { "more text or `\"`" } else { "more text" };
            return vec![quote.into()];
        }
        let mut ways = Vec::new();
        let is_blank = |byte: &u8| !is_in_text && byte.is_ascii_whitespace();
        for run in allowed
            .chunk_by(|a, b| a + 1 == *b && a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric())
        {
            match run {
                [first, _, _, .., last] => {
                    ways.push(format!("`{}` to `{}`", char::from(*first), char::from(*last)))
                }
                _ => ways
                    .extend(run.iter().filter(|byte| !is_blank(byte)).map(|&byte| self.show(byte))),
            }
        }
        ways.extend(allowed.iter().any(is_blank).then(|| "white space".into()));
        ways
    }

    /// An allowed byte with the bytes that it forces.
    fn show(&mut self, byte: u8) -> String {
        let mut bytes = vec![byte];
        bytes.extend(self.peek(|this| {
            this.machine.push(&this.grammar.automaton, &[byte]);
            this.read_forced()
        }));
        let shown = String::from_utf8_lossy(&bytes);
        let shown = shown
            .chars()
            .take(40)
            .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() });
        format!("`{}`", shown.collect::<String>())
    }

    /// The next bytes of the keys and listed strings that the open string may still become.
    pub(crate) fn listed_bytes(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for branch in 0..self.machine.branch_count() {
            let Branch::Json(cursor, _) = self.machine.branch(&self.grammar.automaton, branch)
            else {
                continue;
            };
            for reading in
                (0..cursor.reading_count()).filter(|_| matches!(cursor.spot(), Spot::Text(_)))
            {
                if let Reading::Literals(left) = cursor.reading(reading) {
                    let branches = cursor.program().literals().branches(left, cursor.depth());
                    bytes.extend(
                        branches
                            .filter(|&(_, left)| cursor.allows_some(reading, left))
                            .map(|(byte, _)| byte),
                    );
                }
            }
        }
        bytes
    }
}
