//! Decodes a string byte by byte. A token may end inside a character or an escape.
//!
//! Invariant: every [`Partial`] can still become a character: no overlong UTF-8, no lone surrogate.

use smallvec::SmallVec;

/// How characters may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// In a JSON string, with any escape.
    Any,
    /// In a JSON string, escaped only where JSON demands, as briefly as it can be, in lower case.
    Shortest,
    /// As bare UTF-8.
    Raw,
}

/// The part of a character that has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Partial {
    /// Between characters.
    #[default]
    None,
    /// Of `len` bytes, `left` are to come. The bits so far make `value`.
    #[expect(missing_docs, reason = "the variant says it")]
    Utf8 { len: u8, left: u8, value: u16 },
    /// After a backslash.
    Backslash,
    /// After `\u` and `digits` digits.
    #[expect(missing_docs, reason = "the variant says it")]
    Hex { digits: u8, value: u16 },
    /// After the high surrogate `high`, and `at` bytes of the low one's escape. Its digits make
    /// `value`.
    #[expect(missing_docs, reason = "the variant says it")]
    Low { at: u8, high: u16, value: u16 },
}

/// What one more byte makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoded {
    /// A whole character.
    Char(char),
    /// Part of one.
    Part(Partial),
    /// The end of the string.
    Quote,
    /// Nothing that is allowed.
    Invalid,
}

/// The control characters whose shortest escape starts with `\u000`.
const LONG_ESCAPES: [(char, char); 3] = [('\0', '\u{7}'), ('\u{b}', '\u{b}'), ('\u{e}', '\u{f}')];

impl Partial {
    /// Reads one more byte.
    #[inline]
    pub fn push(self, byte: u8, spelling: Spelling) -> Decoded {
        match (self, byte) {
            (Self::None, 0..0x80) if spelling == Spelling::Raw => Decoded::Char(byte.into()),
            (Self::None, b'"') => Decoded::Quote,
            (Self::None, b'\\') => Decoded::Part(Self::Backslash),
            (Self::None, 0x20..0x80) => Decoded::Char(byte.into()),
            (Self::None, 0xc2..0xe0) => {
                Decoded::Part(Self::Utf8 { len: 2, left: 1, value: u16::from(byte & 0x1f) })
            }
            (Self::None, 0xe0..0xf0) => {
                Decoded::Part(Self::Utf8 { len: 3, left: 2, value: u16::from(byte & 0xf) })
            }
            (Self::None, 0xf0..0xf5) => {
                Decoded::Part(Self::Utf8 { len: 4, left: 3, value: u16::from(byte & 7) })
            }
            (Self::Utf8 { len, left, value }, 0x80..0xc0) => {
                let value = u32::from(value) << 6 | u32::from(byte & 0x3f);
                match utf8_range(len, left - 1, value) {
                    Some((c, _)) if left == 1 => Decoded::Char(c),
                    Some(_) => {
                        Decoded::Part(Self::Utf8 { len, left: left - 1, value: value as u16 })
                    }
                    None => Decoded::Invalid,
                }
            }
            (Self::None | Self::Utf8 { .. }, _) => Decoded::Invalid,
            _ => self.escape(byte, spelling == Spelling::Any).unwrap_or(Decoded::Invalid),
        }
    }

    fn escape(self, byte: u8, is_free: bool) -> Option<Decoded> {
        let digit = || {
            char::from(byte)
                .to_digit(16)
                .filter(|_| is_free || !byte.is_ascii_uppercase())
                .map(|digit| digit as u16)
        };
        Some(match self {
            Self::Backslash => Decoded::Char(match byte {
                b'u' => return Some(Decoded::Part(Self::Hex { digits: 0, value: 0 })),
                b'"' | b'\\' => byte.into(),
                b'/' if is_free => '/',
                b'b' => '\u{8}',
                b'f' => '\u{c}',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                _ => return None,
            }),
            Self::Hex { digits, value } => match (digits + 1, value << 4 | digit()?) {
                (1 | 2, 1..) | (3, 2..) | (4, 0x8..=0xa | 0xc | 0xd) if !is_free => return None,
                (2, 0xdc..=0xdf) => return None,
                (4, high @ 0xd800..0xdc00) => Decoded::Part(Self::Low { at: 0, high, value: 0 }),
                (4, value) => Decoded::Char(char::from_u32(value.into())?),
                (digits, value) => Decoded::Part(Self::Hex { digits, value }),
            },
            Self::Low { at: at @ (0 | 1), high, .. } if byte == b"\\u"[usize::from(at)] => {
                Decoded::Part(Self::Low { at: at + 1, high, value: 0 })
            }
            Self::Low { at: at @ 2.., high, value } => match (at, value << 4 | digit()?) {
                (2, value @ 0xd) | (3, value @ 0xdc..=0xdf) | (4, value) => {
                    Decoded::Part(Self::Low { at: at + 1, high, value })
                }
                (5, low) => Decoded::Char(char::decode_utf16([high, low]).next()?.ok()?),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The characters that part of a UTF-8 sequence can become.
    #[inline]
    pub fn utf8_outcomes(self) -> Option<(char, char)> {
        let Self::Utf8 { len, left, value } = self else { return None };
        utf8_range(len, left, value.into())
    }

    /// The characters that this can become in the shortest spelling.
    pub fn outcomes(self) -> SmallVec<(char, char), 4> {
        let later = ('\u{10}', '\u{1f}');
        match self {
            Self::None => SmallVec::from([('\0', char::MAX)]),
            Self::Utf8 { len, left, value } => {
                utf8_range(len, left, value.into()).into_iter().collect()
            }
            Self::Backslash => SmallVec::from([('\0', '\u{1f}'), ('"', '"'), ('\\', '\\')]),
            Self::Hex { digits: 3, value: 1 } => SmallVec::from([later]),
            Self::Hex { digits: 3, .. } => LONG_ESCAPES.into_iter().collect(),
            Self::Hex { .. } => LONG_ESCAPES.into_iter().chain([later]).collect(),
            Self::Low { .. } => SmallVec::new(),
        }
    }

    /// The number of bytes that have come.
    pub(crate) fn len(self) -> usize {
        match self {
            Self::None => 0,
            Self::Utf8 { len, left, .. } => usize::from(len - left),
            Self::Backslash => 1,
            Self::Hex { digits, .. } => 2 + usize::from(digits),
            Self::Low { at, .. } => 6 + usize::from(at),
        }
    }

    /// One that differs only in the character it becomes, which free text does not care about.
    pub fn generic(self) -> Self {
        match self {
            Self::Utf8 { left: 1, .. } => Self::Utf8 { len: 2, left: 1, value: 3 },
            Self::Utf8 { len: 3, left: 2, value: 1..=12 | 14.. }
            | Self::Utf8 { len: 4, left: 2, .. } => Self::Utf8 { len: 3, left: 2, value: 1 },
            Self::Hex { digits: digits @ 2.., value }
                if value >> (4 * (digits - 2)) & 0xf8 != 0xd8 =>
            {
                Self::Hex { digits, value: 0 }
            }
            Self::Hex { digits: digits @ 2.., .. } => {
                Self::Hex { digits, value: 0xd8 << (4 * (digits - 2)) }
            }
            Self::Low { at: at @ 4.., .. } => {
                Self::Low { at, high: 0xd800, value: 0xdc << (4 * (at - 4)) }
            }
            Self::Low { at, value, .. } => Self::Low { at, high: 0xd800, value },
            other => other,
        }
    }

    /// Writes the bytes that finish the character in free text.
    pub fn finish_freely(mut self, out: &mut Vec<u8>) {
        while self != Self::None {
            for byte in *b"\\u0dc\x80\xa0" {
                self = match self.push(byte, Spelling::Any) {
                    Decoded::Part(next) => next,
                    Decoded::Char(_) => Self::None,
                    _ => continue,
                };
                out.push(byte);
                break;
            }
        }
    }
}

/// The characters of `len` bytes whose bits start with `value` and end with `left` more bytes.
#[inline]
fn utf8_range(len: u8, left: u8, value: u32) -> Option<(char, char)> {
    let first = (value << (6 * left)).max([0x80, 0x800, 0x1_0000][usize::from(len) - 2]);
    let last = (((value + 1) << (6 * left)) - 1).min(char::MAX.into());
    let last = if (0xd800..0xe000).contains(&last) { 0xd7ff } else { last };
    (first <= last).then_some((char::from_u32(first)?, char::from_u32(last)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8], spelling: Spelling) -> Option<String> {
        let (mut partial, mut text) = (Partial::None, String::new());
        for &byte in bytes {
            partial = match partial.push(byte, spelling) {
                Decoded::Part(next) => next,
                Decoded::Char(c) => {
                    text.push(c);
                    Partial::None
                }
                _ => return None,
            };
        }
        (partial == Partial::None).then_some(text)
    }

    #[test]
    fn agrees_with_serde_json() {
        let pieces = b"\\u \\ud83d \\uDE00 \\ \\u00 0 1 a F d 8 n / \n \
            \xc3 \xa9 \xe0 \xed \xf0 \xf4 \x80 \x9f \x90";
        let pieces: Vec<&[u8]> = pieces.split(|&byte| byte == b' ').collect();
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..200_000 {
            let bytes: Vec<u8> = (0..rng.usize(..5))
                .flat_map(|_| pieces[rng.usize(..pieces.len())])
                .copied()
                .collect();
            let quoted = [b"\"", &bytes[..], b"\""].concat();
            let expected = serde_json::from_slice::<String>(&quoted).ok();
            assert_eq!(decode(&bytes, Spelling::Any), expected, "{bytes:?}");
            let shortest = expected.filter(|text| serde_json::to_vec(text).unwrap() == quoted);
            assert_eq!(decode(&bytes, Spelling::Shortest), shortest, "{bytes:?}");
            assert_eq!(decode(&bytes, Spelling::Raw), String::from_utf8(bytes.clone()).ok());
        }
    }
}
