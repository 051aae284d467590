//! From a piece, as `tokenizer.json` spells it, to the bytes that it writes.
//!
//! Invariant: a decoder is taken only if a token's bytes in the middle of a text follow from the
//! token alone. Anything else is refused, since a wrong guess would make every mask wrong.

use serde_json::Value;

use super::VocabularyError;

pub(super) enum Decoder {
    /// Each character stands for one byte.
    ByteLevel,
    /// A piece is its own text, with a marker for the space and perhaps `<0xAB>` for a lone byte.
    SentencePiece { space_marker: Option<char>, byte_fallback: bool },
}

impl Decoder {
    /// Reads the `decoder` member of a `tokenizer.json`.
    pub fn read(decoder: &Value) -> Result<Self, VocabularyError> {
        let stages = stages(decoder);
        Self::from_stages(&stages).ok_or_else(|| {
            let names = stages.iter().map(|stage| stage["type"].as_str().unwrap_or("none"));
            let decoder = names.collect::<Vec<_>>().join(", ").escape_debug().to_string();
            VocabularyError::UnknownDecoder { decoder }
        })
    }

    fn from_stages(stages: &[&Value]) -> Option<Self> {
        let (mut byte_level, mut byte_fallback, mut fused) = (false, false, false);
        let mut space_marker = None;
        for stage in stages {
            match stage["type"].as_str()? {
                "ByteLevel" if !fused => (byte_level, fused) = (true, true),
                "ByteFallback" if !fused => byte_fallback = true,
                "Fuse" => fused = true,
                "Metaspace" if space_marker.is_none() => {
                    space_marker = Some(stage["replacement"].as_str()?.parse().ok()?);
                }
                "Replace" if space_marker.is_none() && stage["content"] == " " => {
                    space_marker = Some(stage["pattern"]["String"].as_str()?.parse().ok()?);
                }
                // Once the tokens are fused, this touches only the two ends of the whole text.
                "Strip" if fused && stage["content"] == " " => {}
                _ => return None,
            }
        }
        match (byte_level, space_marker.is_some() || byte_fallback) {
            (true, false) => Some(Self::ByteLevel),
            (false, true) => Some(Self::SentencePiece { space_marker, byte_fallback }),
            _ => None,
        }
    }

    /// Replaces the contents of `out` with the bytes of `piece`.
    pub fn decode(&self, piece: &str, out: &mut Vec<u8>) {
        out.clear();
        match *self {
            Self::ByteLevel => {
                let mut bytes = piece.chars().map(byte_level_byte);
                // Added tokens may hold characters outside the alphabet, and are then plain text.
                if bytes.try_for_each(|byte| byte.map(|byte| out.push(byte))).is_none() {
                    piece.as_bytes().clone_into(out);
                }
            }
            Self::SentencePiece { space_marker, byte_fallback } => {
                if let Some(byte) = fallback_byte(piece).filter(|_| byte_fallback) {
                    return out.push(byte);
                }
                for character in piece.chars() {
                    let character = if Some(character) == space_marker { ' ' } else { character };
                    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
        }
    }
}

fn stages(decoder: &Value) -> Vec<&Value> {
    match decoder["decoders"].as_array() {
        Some(parts) if decoder["type"] == "Sequence" => parts.iter().flat_map(stages).collect(),
        _ => vec![decoder],
    }
}

/// GPT-2's alphabet: printable Latin-1 stands for itself, and the other 68 bytes, in order, are
/// written as U+0100 and up.
fn byte_level_byte(character: char) -> Option<u8> {
    match u32::from(character) {
        code @ (0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121) as u8 + 0x7f),
        0x143 => Some(0xad),
        _ => None,
    }
}

fn fallback_byte(piece: &str) -> Option<u8> {
    let digits = piece.strip_circumfix("<0x", '>').filter(|digits| digits.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}
