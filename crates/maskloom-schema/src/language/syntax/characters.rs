//! Reads character classes and escapes.
//!
//! Invariant: `Parser::ranges` is empty between sets.

use super::{Expr, Parsed, Parser, PatternError, invalid};
use crate::language::alphabet::Range;
use crate::language::charset::{self, DIGIT, SPACE};

/// One member of a class.
enum Member {
    /// A code point, which may be a lone surrogate.
    Point(u32),
    /// An escape such as `\d`, already added to the set being read.
    Added,
}

impl Parser<'_> {
    /// Reads the rest of the class that opened at `start`.
    pub(super) fn class(&mut self, start: usize) -> Parsed<Expr> {
        let negated = self.eat("^");
        while !self.eat("]") {
            let at = self.at;
            let first = self.member(start)?;
            if self.peek() != Some(b'-') || self.rest().starts_with("-]") {
                self.add(first);
                continue;
            }
            self.at += 1;
            match (first, self.member(start)?) {
                (Member::Point(first), Member::Point(last)) if first > last => {
                    return invalid(at, r"the range is out of order; swap its ends, or write `\-`");
                }
                (Member::Point(first), Member::Point(last)) => {
                    self.ranges.extend(charset::scalars(first, last));
                }
                // Beside an escape such as `\w`, the dash is itself.
                (first, last) => {
                    [first, Member::Point('-'.into()), last].into_iter().for_each(|m| self.add(m));
                }
            }
        }
        self.fold_if_asked()?;
        self.finish_set(negated)
    }

    /// Reads a character or an escape outside a class.
    pub(super) fn lone_member(&mut self) -> Parsed<Expr> {
        let rest = self.rest().as_bytes();
        if matches!(rest, [b'\\', b'1'..=b'9', ..] | [b'\\', b'k', b'<', ..]) {
            let reason = "a back-reference is not regular; spell out the alternatives";
            return Err(PatternError::Unsupported { offset: self.at, reason });
        }
        let member = self.member(self.at)?;
        self.add(member);
        if !matches!(rest, [b'\\', b'd' | b'D' | b's' | b'S' | b'w' | b'W', ..]) {
            self.fold_if_asked()?;
        }
        self.finish_set(false)
    }

    pub(super) fn finish_set(&mut self, negated: bool) -> Parsed<Expr> {
        self.work.spend(4 * self.ranges.len())?;
        charset::normalise(&mut self.ranges);
        if negated {
            self.ranges = charset::gaps(&self.ranges).collect();
        }
        let set = self.pattern.add_set(&self.ranges);
        self.ranges.clear();
        Ok(set)
    }

    fn fold_if_asked(&mut self) -> Parsed<()> {
        if self.flags.ignore_case {
            charset::fold_case(&mut self.ranges, self.work)?;
        }
        Ok(())
    }

    fn add(&mut self, member: Member) {
        if let Member::Point(point) = member {
            self.ranges.extend(charset::scalars(point, point));
        }
    }

    fn add_ranges(&mut self, ranges: &[Range], negated: bool) -> Member {
        if negated {
            self.ranges.extend(charset::gaps(ranges));
        } else {
            self.ranges.extend(ranges);
        }
        Member::Added
    }

    fn member(&mut self, class_start: usize) -> Parsed<Member> {
        match self.next() {
            Some('\\') => self.escape(self.at - 1),
            Some(c) => Ok(Member::Point(c.into())),
            None => invalid(class_start, r"the class is never closed; add `]`, or write `\[`"),
        }
    }

    /// Reads the rest of the escape that began at `start`.
    fn escape(&mut self, start: usize) -> Parsed<Member> {
        let Some(letter) = self.next() else {
            return invalid(start, r"the pattern ends in `\`; write `\\` for the character");
        };
        let negated = letter.is_ascii_uppercase();
        let point = match letter {
            'd' | 'D' => return Ok(self.add_ranges(DIGIT, negated)),
            's' | 'S' => return Ok(self.add_ranges(SPACE, negated)),
            'w' | 'W' => return Ok(self.add_ranges(self.word(), negated)),
            'p' | 'P' => return self.property(start, negated),
            'b' => Some(0x08),
            't' => Some(0x09),
            'n' => Some(0x0A),
            'v' => Some(0x0B),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            '0' if !self.peek().is_some_and(|next| next.is_ascii_digit()) => Some(0),
            'c' => self.next().filter(char::is_ascii_alphabetic).map(|c| u32::from(c) % 32),
            'x' => self.hex(2),
            'u' => self.unicode_escape(),
            // Other dialects give `\A`, `\z` and `\h` a meaning, so a literal would be a guess.
            _ if letter.is_ascii_alphanumeric() => {
                let reason = r"this escape is unknown; drop the `\`, or use `^` and `$` as anchors";
                return invalid(start, reason);
            }
            _ => Some(letter.into()),
        };
        match point {
            Some(point) => Ok(Member::Point(point)),
            None => {
                invalid(start, r"the escape is malformed; write `\cJ`, `\x0A`, `\u000A` or `\u{A}`")
            }
        }
    }

    fn property(&mut self, start: usize, negated: bool) -> Parsed<Member> {
        let name = if self.eat("{") { self.eat_while(|c| c != '}') } else { "" };
        let ranges = if self.eat("}") { charset::property(name) } else { None };
        let Some(ranges) = ranges else {
            return invalid(start, r"the property is unknown; write `\p{L}` or `\p{Script=Greek}`");
        };
        self.work.spend(500 + 4 * ranges.len())?;
        Ok(self.add_ranges(&ranges, negated))
    }

    fn hex(&mut self, len: usize) -> Option<u32> {
        let digits = self.rest().get(..len)?;
        self.at += len;
        digits.chars().try_fold(0, |value, digit| Some(value * 16 + digit.to_digit(16)?))
    }

    fn unicode_escape(&mut self) -> Option<u32> {
        if self.eat("{") {
            let point = u32::from_str_radix(self.eat_while(|c| c.is_ascii_hexdigit()), 16).ok()?;
            return (point <= char::MAX.into() && self.eat("}")).then_some(point);
        }
        let high = self.hex(4)?;
        let after_high = self.at;
        if (0xD800..0xDC00).contains(&high)
            && self.eat(r"\u")
            && let Some(low @ 0xDC00..0xE000) = self.hex(4)
        {
            return Some(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
        }
        self.at = after_high;
        Some(high)
    }
}
