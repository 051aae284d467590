//! Cuts a stream of bytes into text.
//!
//! Invariant: the pieces, joined, equal the lossy decoding of all the bytes, wherever tokens cut
//! them. So no piece splits a character.

#[derive(Default)]
pub(crate) struct Utf8Stream {
    bytes: Vec<u8>,
}

impl Utf8Stream {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The text so far. An unfinished character waits for more bytes unless the stream has `ended`.
    pub(crate) fn take(&mut self, ended: bool) -> String {
        let tail = self.bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let ready = self.bytes.len() - if unfinished && !ended { tail.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.bytes[..ready]).into_owned();
        self.bytes.drain(..ready);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_join_to_the_lossy_text_however_the_bytes_are_cut() {
        let mut rng = fastrand::Rng::with_seed(1);
        let parts: [&[u8]; 6] = [b"a", "é".as_bytes(), "🦀".as_bytes(), b"\xff", b"\xe2", b"\x82"];
        for _ in 0..500 {
            let bytes: Vec<u8> = (0..8).flat_map(|_| parts[rng.usize(..6)]).copied().collect();
            let mut stream = Utf8Stream::default();
            let mut text = String::new();
            for piece in bytes.chunks(rng.usize(1..4)) {
                stream.push(piece);
                text += &stream.take(false);
            }
            text += &stream.take(true);
            assert_eq!(text, String::from_utf8_lossy(&bytes), "{bytes:x?}");
        }
    }
}
