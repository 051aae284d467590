//! Tokens that do the same to JSON's syntax. Where two of them are allowed and stay inside the
//! value, they reach the same completion.
//!
//! They may differ in their white space, and in what they add to a free string that they close.

use foldhash::HashMap;
use maskloom_schema::machine::{Events, Gap};

use crate::index::content::Scan;
use crate::index::texts;
use crate::vocabulary::Vocabulary;

/// Where the tokens start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Outside,
    /// Between two characters of a string on whose content no completion depends.
    Inside,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Family {
    /// The `]` and `}` that its tokens hold outside strings, and whether they hold a comma there.
    pub(super) closes: u32,
    pub(super) has_comma: bool,
    pub(super) end: End,
}

/// What else the tokens of a family differ in. They may then reach different completions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum End {
    #[default]
    Same,
    /// The last digits of a number that they end in.
    Digits,
    /// All that follows the quote of a string that they end in.
    Content,
}

impl End {
    /// Where that part of a token starts.
    #[inline]
    pub(super) fn start(self, bytes: &[u8]) -> usize {
        let is_before = |byte: &u8| match self {
            Self::Same => true,
            Self::Digits => !byte.is_ascii_digit(),
            Self::Content => *byte == b'"',
        };
        bytes.iter().rposition(is_before).map_or(0, |last| last + 1)
    }
}

pub(super) struct Kin {
    /// By token and origin: its family's index, or zero if it has none.
    indices: Vec<[u16; 2]>,
    families: Vec<Family>,
}

impl Kin {
    pub(super) fn new(vocabulary: &Vocabulary) -> Self {
        let (mut indices, mut families) = (vec![[0; 2]; vocabulary.len()], vec![Family::default()]);
        let mut by_stem = HashMap::default();
        for (token, bytes) in texts(vocabulary) {
            let close = bytes.contains(&b'"').then(|| Scan::of(bytes)?.close).flatten();
            let outside = bytes.first().filter(|&&byte| is_syntax(byte)).map(|_| bytes);
            indices[token as usize] = [outside, close.map(|at| &bytes[at + 1..])].map(|rest| {
                let Some((stem, family)) = rest.and_then(stem) else { return 0 };
                let index = by_stem.entry((stem, family)).or_insert_with(|| {
                    families.push(family);
                    families.len() - 1
                });
                u16::try_from(*index).unwrap_or(0)
            });
        }
        Self { indices, families }
    }

    /// One more than the highest index of a family.
    pub(super) fn len(&self) -> usize {
        self.families.len()
    }

    #[inline]
    pub(super) fn of(&self, token: u32, origin: Origin) -> Option<(usize, Family)> {
        let index = usize::from(self.indices[token as usize][origin as usize]);
        (index > 0).then(|| (index, self.families[index]))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&self.indices[..]) + size_of_val(&self.families[..])
    }
}

fn is_syntax(byte: u8) -> bool {
    Events::of(byte) != Events::default()
}

/// What the tokens of a family share, given the bytes of one from outside a string. None if they
/// cannot be JSON.
fn stem(mut bytes: &[u8]) -> Option<(Vec<u8>, Family)> {
    if !bytes.iter().take_while(|&&byte| byte != b'"').all(|&byte| is_syntax(byte)) {
        return None;
    }
    let (mut stem, mut family) = (Vec::new(), Family::default());
    while let [byte, ref rest @ ..] = *bytes {
        bytes = rest;
        match byte {
            b'"' => {
                let close = Scan::of(rest)?.close;
                let is_plain = !rest.contains(&b'\\') && str::from_utf8(rest).is_ok();
                let text;
                (text, bytes) = rest.split_at(close.map_or(rest.len(), |at| at + 1));
                stem.push(byte);
                match close {
                    None if is_plain && !text.is_empty() => family.end = End::Content,
                    _ => stem.extend(text),
                }
            }
            b'0'..=b'9' if rest.iter().all(u8::is_ascii_digit) => family.end = End::Digits,
            // A last gap may end a scalar, or be the space that is owed.
            _ if Gap::holds(byte) => {
                let counts = stem.last().is_none_or(|last| !b"\"[]{}".contains(last));
                stem.extend((rest.is_empty() && counts).then_some(b' '));
            }
            _ => {
                family.closes += u32::from(matches!(byte, b']' | b'}'));
                family.has_comma |= byte == b',';
                stem.push(byte);
            }
        }
    }
    Some((stem, family))
}
