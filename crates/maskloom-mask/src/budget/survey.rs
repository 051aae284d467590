//! What budgets need to know of a vocabulary.

use maskloom_schema::machine::{Gap, Reach};

use super::kin::Kin;
use crate::index::content::Scan;
use crate::index::texts;
use crate::row;
use crate::vocabulary::Vocabulary;

pub(crate) struct Survey {
    pub(super) reach: Reach,
    pub(super) kin: Kin,
    /// The rows of the tokens that hold a comma, and of those that hold a quote as well.
    pub(super) commas: [Box<[u32]>; 2],
}

impl Survey {
    pub(crate) fn new(vocabulary: &Vocabulary) -> Self {
        let mut reach = Reach::default();
        texts(vocabulary).for_each(|(_, bytes)| extend(&mut reach, bytes));
        let holding = |wanted: &[u8]| {
            let holds = |bytes: &[u8]| wanted.iter().all(|byte| bytes.contains(byte));
            let tokens = texts(vocabulary).filter(|(_, bytes)| holds(bytes));
            row::from_tokens(vocabulary.mask_words(), tokens.map(|(token, _)| token))
        };
        let commas = [holding(b","), holding(b",\"")];
        Self { reach, kin: Kin::new(vocabulary), commas }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.kin.heap_bytes() + 2 * size_of_val(&*self.commas[0])
    }
}

/// Takes in a token, any of whose quotes may open a string or close one.
fn extend(reach: &mut Reach, bytes: &[u8]) {
    let mut opens = 0;
    for (at, byte) in bytes.iter().enumerate().filter(|(_, byte)| matches!(byte, b'[' | b'{')) {
        // No bracket opens anything straight after a brace.
        opens += u32::from(bytes[..at].last() != Some(&b'{'));
        reach.opens = reach.opens.max(opens);
        reach.braces = reach.braces.max(if *byte == b'{' { opens } else { 0 });
    }
    let is_escape = |four: &[u8]| matches!(four, [b'\\', b'u', b'd' | b'D', b'8'..=b'b']);
    reach.begins_pairs |= bytes.windows(4).any(is_escape);
    for quote in (0..bytes.len()).filter(|&at| bytes[at] == b'"') {
        let (before, after) = (&bytes[..quote], &bytes[quote + 1..]);
        if let Some(Scan { partial, close: None, .. }) = Scan::of(after) {
            let mut missing = Vec::new();
            partial.finish_freely(&mut missing);
            reach.split = reach.split.max(missing.len() as u32);
        }
        reach.quoted.extend(before.iter().copied());
        if let Some(b',' | b'{') = before.iter().rfind(|&&byte| !Gap::holds(byte)) {
            reach.leading.extend(after.first().copied());
            let mut closed = after.iter().skip_while(|&&byte| byte != b'"');
            reach.passes_keys |= closed.any(|&byte| byte == b':');
        }
    }
}
