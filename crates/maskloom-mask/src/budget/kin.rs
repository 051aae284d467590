//! Tokens that do the same to JSON's syntax. Where two of them are allowed and stay inside the
//! value, they reach the same completion.
//!
//! They may differ in their white space, and in what they put into the first string that they close.

use std::collections::BTreeMap;

use maskloom_schema::Span;
use maskloom_schema::machine::{Events, Gap};

use crate::index::content::Scan;
use crate::index::texts;
use crate::vocabulary::Vocabulary;

/// Where the tokens start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Outside,
    /// Between two characters of a string.
    Inside,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Family {
    /// The `]` and `}` that its tokens hold outside strings.
    pub(super) closes: u32,
    /// Whether they close a string, and whether a comma comes after that.
    pub(super) closes_text: bool,
    pub(super) goes_on: bool,
    pub(super) end: End,
}

/// What else the tokens of a family differ in. They may then reach different completions.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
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
    pub(super) fn start(self, bytes: &[u8]) -> usize {
        let is_before = |byte: &u8| match self {
            Self::Same => true,
            Self::Digits => !byte.is_ascii_digit(),
            Self::Content => *byte == b'"',
        };
        bytes.iter().rposition(is_before).map_or(0, |last| last + 1)
    }
}

/// A token of a family. It has the bytes that tell it apart, so that few tokens need looking up.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) token: u32,
    /// The first byte that it puts into the first string that it closes, if only the quote.
    pub(super) first: u8,
    /// The first byte of an [`End::Content`].
    pub(super) last: u8,
}

pub(super) struct Kin {
    /// By origin.
    families: [Vec<(Family, Span)>; 2],
    members: Vec<Member>,
}

impl Kin {
    pub(super) fn new(vocabulary: &Vocabulary) -> Self {
        let mut members = Vec::new();
        let families = [Origin::Outside, Origin::Inside].map(|origin| {
            let mut by_stem = BTreeMap::<_, Vec<_>>::new();
            for (token, bytes) in texts(vocabulary) {
                if let Some((stem, family, member)) = place(token, bytes, origin) {
                    by_stem.entry((stem, family)).or_default().push(member);
                }
            }
            let several = by_stem.into_iter().filter(|(_, all)| all.len() > 1);
            several.map(|((_, family), all)| (family, Span::append(&mut members, all))).collect()
        });
        Self { families, members }
    }

    pub(super) fn families(&self, origin: Origin) -> impl Iterator<Item = (Family, &[Member])> {
        let families = self.families[origin as usize].iter();
        families.map(|&(family, members)| (family, &self.members[members.range()]))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let families = self.families.iter().map(|families| size_of_val(&families[..]));
        families.sum::<usize>() + size_of_val(&self.members[..])
    }
}

fn is_syntax(byte: u8) -> bool {
    Events::of(byte) != Events::default()
}

/// What a token shares with its family, and what it does not. None if it cannot be JSON, or stays
/// inside the string that it starts in.
fn place(token: u32, mut bytes: &[u8], origin: Origin) -> Option<(Vec<u8>, Family, Member)> {
    let (mut stem, mut family) = (Vec::new(), Family::default());
    let mut member = Member { token, first: *bytes.first()?, last: 0 };
    if origin == Origin::Inside {
        bytes = &bytes[bytes.contains(&b'"').then(|| Scan::of(bytes)?.close)?? + 1..];
        family.closes_text = true;
    }
    if !bytes.iter().take_while(|&&byte| byte != b'"').all(|&byte| is_syntax(byte)) {
        return None;
    }
    while let [byte, ref rest @ ..] = *bytes {
        bytes = rest;
        match byte {
            b'"' => {
                let close = Scan::of(rest)?.close;
                let is_plain = !rest.contains(&b'\\') && str::from_utf8(rest).is_ok();
                let text;
                (text, bytes) = rest.split_at(close.map_or(rest.len(), |at| at + 1));
                stem.push(byte);
                match (close, text) {
                    (Some(_), &[first, ..]) if !family.closes_text => {
                        (family.closes_text, member.first) = (true, first);
                        stem.push(byte);
                    }
                    (None, &[last, ..]) if is_plain => {
                        (family.end, member.last) = (End::Content, last)
                    }
                    _ => stem.extend(text),
                }
            }
            b'0'..=b'9' if rest.iter().all(u8::is_ascii_digit) => family.end = End::Digits,
            // A last gap may end a scalar, or be the space that is owed.
            _ if Gap::holds(byte) => {
                let counts = stem.last().is_none_or(|last| !b"\"[]{}".contains(last));
                stem.extend((rest.is_empty() && counts).then_some(b' '));
            }
            _ if !is_syntax(byte) => return None,
            _ => {
                family.closes += u32::from(matches!(byte, b']' | b'}'));
                family.goes_on |= byte == b',' && family.closes_text;
                stem.push(byte);
            }
        }
    }
    Some((stem, family, member))
}
