//! What budgets need to know of a vocabulary.

use maskloom_schema::machine::{Gap, Reach};

use super::kin::Kin;
use crate::index::texts;
use crate::row;
use crate::vocabulary::Vocabulary;

pub(crate) struct Survey {
    pub(super) reach: Reach,
    pub(super) kin: Kin,
    /// The row of the tokens that hold a comma.
    pub(super) commas: Box<[u32]>,
}

impl Survey {
    pub(crate) fn new(vocabulary: &Vocabulary) -> Self {
        let mut reach = Reach::default();
        texts(vocabulary).for_each(|(_, bytes)| extend(&mut reach, bytes));
        let commas = texts(vocabulary).filter(|(_, bytes)| bytes.contains(&b','));
        let commas = row::from_tokens(vocabulary.mask_words(), commas.map(|(token, _)| token));
        Self { reach, kin: Kin::new(vocabulary), commas }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.kin.heap_bytes() + size_of_val(&*self.commas)
    }
}

/// Takes in a token, any of whose quotes may open a string or close one.
fn extend(reach: &mut Reach, bytes: &[u8]) {
    let opens = bytes.iter().filter(|byte| matches!(byte, b'[' | b'{')).count();
    reach.opens = reach.opens.max(opens as u32);
    let is_escape = |four: &[u8]| matches!(four, [b'\\', b'u', b'd' | b'D', b'8'..=b'b']);
    reach.begins_pairs |= bytes.windows(4).any(is_escape);
    for quote in (0..bytes.len()).filter(|&at| bytes[at] == b'"') {
        let (before, after) = (&bytes[..quote], &bytes[quote + 1..]);
        reach.quoted.extend(before.iter().copied());
        if let Some(b',' | b'{') = before.iter().rfind(|&&byte| !Gap::holds(byte)) {
            reach.leading.extend(after.first().copied());
            let mut closed = after.iter().skip_while(|&&byte| byte != b'"');
            reach.passes_keys |= closed.any(|&byte| byte == b':');
        }
    }
}
