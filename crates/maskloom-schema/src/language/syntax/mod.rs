//! Reads ECMA-262 patterns into a tree.
//!
//! Invariant: the tree holds only what decides whether a text matches. Captures, laziness, flags
//! and word boundaries are gone, and its depth is bounded, so later passes may recurse.

mod characters;

use smallvec::SmallVec;

use super::alphabet::Range;
use super::charset::{self, ANY, NOT_LINE_END};
use super::rows::Rows;
use crate::work::{Exhausted, Work};

/// How deep groups may nest.
const MAX_DEPTH: usize = 100;

/// The upper count of a repeat that has none.
pub(super) const UNBOUNDED: u32 = u32::MAX;

/// Why a pattern was refused. Offsets count bytes of the pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// It is not ECMA-262.
    #[error("the pattern is not valid ECMA-262 at byte {offset}: {reason}")]
    Invalid {
        /// Where the fault begins.
        offset: usize,
        /// The fault and its remedy.
        reason: &'static str,
    },
    /// It is valid, but cannot be enforced.
    #[error("the pattern cannot be enforced at byte {offset}: {reason}")]
    Unsupported {
        /// Where the construct begins.
        offset: usize,
        /// The construct and what to write in its place.
        reason: &'static str,
    },
    /// It needs more work than is left.
    #[error(
        "the pattern needs more compile work than the limit allows; \
         use smaller counts, `maxLength` in their place, or less look-around"
    )]
    TooLarge,
    /// Its groups nest too deeply.
    #[error("the pattern's groups nest more than {MAX_DEPTH} deep; flatten them")]
    TooDeep,
}

impl From<Exhausted> for PatternError {
    fn from(_: Exhausted) -> Self {
        Self::TooLarge
    }
}

type Parsed<T> = Result<T, PatternError>;

fn invalid<T>(offset: usize, reason: &'static str) -> Parsed<T> {
    Err(PatternError::Invalid { offset, reason })
}

/// A row of [`Pattern::sets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SetId(pub u32);

impl SetId {
    /// The set of all characters.
    pub const ANY: Self = Self(0);
}

/// A row of [`Pattern::lists`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ListId(pub u32);

/// A look-around assertion. Its body is a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Look {
    pub body: ListId,
    pub behind: bool,
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expr {
    Set(SetId),
    Sequence(ListId),
    Choice(ListId),
    /// The body is a list of one.
    Repeat {
        body: ListId,
        min: u32,
        max: u32,
    },
    Start,
    End,
    Look(Look),
}

pub(super) struct Pattern {
    pub root: Expr,
    /// Normalised sets of characters.
    pub sets: Rows<Range>,
    lists: Rows<Expr>,
    pub has_looks: bool,
}

impl Pattern {
    /// The list of the one expression that reads any character.
    pub const ANY_CHARACTER: ListId = ListId(0);

    pub fn list(&self, id: ListId) -> &[Expr] {
        &self.lists[id.0 as usize]
    }

    fn add_list(&mut self, items: &[Expr]) -> ListId {
        ListId(self.lists.push(items.iter().copied()) as u32)
    }

    fn add_set(&mut self, ranges: &[Range]) -> Expr {
        Expr::Set(SetId(self.sets.push(ranges.iter().copied()) as u32))
    }

    fn add_look(&mut self, body: ListId, behind: bool, negated: bool) -> Expr {
        self.has_looks = true;
        Expr::Look(Look { body, behind, negated })
    }

    /// Fuses a repeat of a repeat where no count in between is skipped, as in `(a*){9}` or
    /// `(a{1,3}){2,9}`: nested, their ambiguity would be quadratic.
    fn add_repeat(&mut self, item: Expr, min: u32, max: u32) -> Expr {
        if let Expr::Repeat { body, min: low, max: high } = item
            && low <= 1
            && high > 0
        {
            return Expr::Repeat { body, min: low * min, max: high.saturating_mul(max) };
        }
        Expr::Repeat { body: self.add_list(&[item]), min, max }
    }
}

pub(super) fn parse(source: &str, work: &mut Work) -> Parsed<Pattern> {
    work.spend(12 * source.len())?;
    let mut parser = Parser::new(source, work);
    if parser.eat("(?") && !(parser.modifiers().is_ok() && parser.at > 2 && parser.eat(")")) {
        (parser.at, parser.flags) = (0, Flags::default());
    }
    parser.pattern.root = parser.choice()?;
    if parser.at < source.len() {
        return invalid(parser.at, r"`)` closes no group; write `\)` for the character");
    }
    Ok(parser.pattern)
}

/// For a pattern that is just `^CLASS{m,n}$`, the source of `^CLASS*$` with `m` and `n`, so that a
/// length counter can stand in for the unrolled states. Without an upper count, `n` is `u32::MAX`.
pub fn bounded_run(source: &str) -> Option<(String, u32, u32)> {
    if !source.starts_with('^') || !(source.ends_with("}$") || source.ends_with("}?$")) {
        return None;
    }
    let mut work = Work::new(1 << 16);
    let mut parser = Parser::new(source, &mut work);
    parser.at = 1;
    let Ok((Expr::Set(_), _)) = parser.atom() else { return None };
    let class = &source[..parser.at];
    let (min, max) = parser.quantifier().ok()??;
    (parser.rest() == "$").then(|| ([class, "*$"].concat(), min, max))
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multiline: bool,
    dot_all: bool,
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
    depth: usize,
    flags: Flags,
    pattern: Pattern,
    /// The members of the lists that are still open.
    open: Vec<Expr>,
    /// The set being read.
    ranges: Vec<Range>,
    /// The bodies made for `\b` and the like, so that each is compiled once.
    shared: Vec<(&'static [Range], ListId)>,
    work: &'a mut Work,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, work: &'a mut Work) -> Self {
        let room = source.len().min(64) + 4;
        let mut pattern = Pattern {
            root: Expr::Start,
            sets: Rows::with_capacity(room, room),
            lists: Rows::with_capacity(room / 2, room),
            has_looks: false,
        };
        let any = pattern.add_set(ANY);
        pattern.add_list(&[any]);
        let (open, ranges) = (Vec::with_capacity(room), Vec::with_capacity(16));
        let flags = Flags::default();
        Self { source, at: 0, depth: 0, flags, pattern, open, ranges, shared: Vec::new(), work }
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        let found = self.source.as_bytes()[self.at..].starts_with(text.as_bytes());
        if found {
            self.at += text.len();
        }
        found
    }

    fn eat_while(&mut self, fits: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let len = rest.find(|c| !fits(c)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    /// Closes the list that opened at `base`.
    fn close(&mut self, base: usize, wrap: fn(ListId) -> Expr) -> Expr {
        let expr = match self.open[base..] {
            [only] => only,
            _ => wrap(self.pattern.add_list(&self.open[base..])),
        };
        self.open.truncate(base);
        expr
    }

    fn choice(&mut self) -> Parsed<Expr> {
        let base = self.open.len();
        loop {
            let branch = self.sequence()?;
            self.open.push(branch);
            if !self.eat("|") {
                break;
            }
        }
        let set = |branch: &Expr| if let Expr::Set(id) = branch { Some(id.0) } else { None };
        if self.open.len() > base + 1
            && let Some(sets) =
                self.open[base..].iter().map(set).collect::<Option<SmallVec<_, 8>>>()
        {
            self.open.truncate(base);
            self.ranges.extend(sets.iter().flat_map(|&id| &self.pattern.sets[id as usize]));
            return self.finish_set(false);
        }
        Ok(self.close(base, Expr::Choice))
    }

    fn sequence(&mut self) -> Parsed<Expr> {
        let base = self.open.len();
        while !matches!(self.peek(), None | Some(b'|' | b')')) {
            let (mut term, repeatable) = self.atom()?;
            if repeatable && let Some((min, max)) = self.quantifier()? {
                term = self.pattern.add_repeat(term, min, max);
            }
            self.open.push(term);
        }
        Ok(self.close(base, Expr::Sequence))
    }

    /// Reads a quantifier, if one is next. A `{` that starts none is a literal.
    fn quantifier(&mut self) -> Parsed<Option<(u32, u32)>> {
        let start = self.at;
        let counts = match self.next() {
            Some('*') => Some((0, UNBOUNDED)),
            Some('+') => Some((1, UNBOUNDED)),
            Some('?') => Some((0, 1)),
            Some('{') => self.counts(),
            _ => None,
        };
        match counts {
            None => self.at = start,
            Some((min, max)) if min > max => {
                return invalid(start, "the counts are out of order; put the smaller first");
            }
            Some(_) => _ = self.eat("?"),
        }
        Ok(counts)
    }

    fn counts(&mut self) -> Option<(u32, u32)> {
        let min = self.count()?;
        let max = if self.eat(",") { self.count().unwrap_or(UNBOUNDED) } else { min };
        self.eat("}").then_some((min, max))
    }

    fn count(&mut self) -> Option<u32> {
        let digits = self.eat_while(|c| c.is_ascii_digit());
        (!digits.is_empty()).then(|| digits.parse().unwrap_or(UNBOUNDED))
    }

    /// Reads an atom or an assertion, and says whether a quantifier may follow.
    fn atom(&mut self) -> Parsed<(Expr, bool)> {
        let start = self.at;
        if matches!(self.peek(), Some(b'*' | b'+' | b'?' | b'{')) && self.quantifier()?.is_some() {
            return invalid(start, r"there is nothing to repeat; put `\` before a literal sign");
        }
        let set = match self.next() {
            Some('(') => return self.group(start),
            Some(c @ ('^' | '$')) => return Ok((self.anchor(c == '^'), false)),
            Some('\\') if self.eat("b") => return Ok((self.word_boundary(true), false)),
            Some('\\') if self.eat("B") => return Ok((self.word_boundary(false), false)),
            Some('.') => self.pattern.add_set(if self.flags.dot_all { ANY } else { NOT_LINE_END }),
            Some('[') => self.class(start)?,
            Some(c) if c != '\\' && !self.flags.ignore_case => self.pattern.add_set(&[(c, c)]),
            _ => {
                self.at = start;
                self.lone_member()?
            }
        };
        Ok((set, true))
    }

    fn anchor(&mut self, start: bool) -> Expr {
        if self.flags.multiline {
            let body = self.shared_body(NOT_LINE_END);
            return self.pattern.add_look(body, start, true);
        }
        if start { Expr::Start } else { Expr::End }
    }

    fn word_boundary(&mut self, wanted: bool) -> Expr {
        let word = self.shared_body(self.word());
        let cases = [false, true].map(|none_before| {
            let before = self.pattern.add_look(word, true, none_before);
            let after = self.pattern.add_look(word, false, none_before != wanted);
            Expr::Sequence(self.pattern.add_list(&[before, after]))
        });
        Expr::Choice(self.pattern.add_list(&cases))
    }

    fn word(&self) -> &'static [Range] {
        if self.flags.ignore_case { charset::FOLDED_WORD } else { charset::WORD }
    }

    fn shared_body(&mut self, ranges: &'static [Range]) -> ListId {
        if let Some(&(_, body)) = self.shared.iter().find(|(known, _)| *known == ranges) {
            return body;
        }
        let set = self.pattern.add_set(ranges);
        let body = self.pattern.add_list(&[set]);
        self.shared.push((ranges, body));
        body
    }

    /// Reads the rest of the group that opened at `start`.
    fn group(&mut self, start: usize) -> Parsed<(Expr, bool)> {
        if self.depth == MAX_DEPTH {
            return Err(PatternError::TooDeep);
        }
        let outer_flags = self.flags;
        let look = ["?=", "?!", "?<=", "?<!"].into_iter().find(|opener| self.eat(opener));
        if look.is_none() && self.eat("?") {
            self.group_header(start)?;
        }
        self.depth += 1;
        let body = self.choice()?;
        self.depth -= 1;
        self.flags = outer_flags;
        if !self.eat(")") {
            return invalid(start, r"the group is never closed; add `)`, or write `\(`");
        }
        let Some(opener) = look else { return Ok((body, true)) };
        let body = self.pattern.add_list(&[body]);
        Ok((self.pattern.add_look(body, opener.contains('<'), opener.ends_with('!')), false))
    }

    /// Reads the name or the flags that follow `(?`.
    fn group_header(&mut self, start: usize) -> Parsed<()> {
        if self.eat("<") || self.eat("P<") {
            let name =
                self.eat_while(|c| !c.is_ascii() || c.is_alphanumeric() || r"_$\{}".contains(c));
            if name.chars().next().is_none_or(|c| c.is_ascii_digit()) || !self.eat(">") {
                return invalid(start, "the group's name is malformed; write `(?<name>...)`");
            }
            return Ok(());
        }
        self.modifiers()?;
        if !self.eat(":") {
            return invalid(start, "this kind of group is unknown; write `(?:...)` or `(?i:...)`");
        }
        Ok(())
    }

    /// Reads and applies flags such as `i` or `s-m`.
    fn modifiers(&mut self) -> Parsed<()> {
        let start = self.at;
        let letters = self.eat_while(|c| matches!(c, 'i' | 'm' | 's' | '-'));
        let mut on = true;
        for (index, letter) in letters.char_indices() {
            if letters[..index].contains(letter) || letters == "-" {
                return invalid(start, "the flags are malformed; name each of `ims` at most once");
            }
            match letter {
                'i' => self.flags.ignore_case = on,
                'm' => self.flags.multiline = on,
                's' => self.flags.dot_all = on,
                _ => on = false,
            }
        }
        Ok(())
    }
}
