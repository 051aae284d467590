//! What a matcher needs to roll back: a stack whose older part its forks share.

use std::sync::Arc;

use super::ROOM;

/// The entries of a shared chunk. The rest of the room stays unshared, so that going back a little
/// does not open the chunk that was just closed.
const CHUNK: usize = ROOM - 128;

pub(super) struct History<T> {
    older: Vec<Arc<[T]>>,
    newest: Vec<T>,
}

impl<T: Copy> History<T> {
    pub(super) fn new() -> Self {
        Self { older: Vec::new(), newest: Vec::with_capacity(ROOM) }
    }

    #[inline]
    pub(super) fn push(&mut self, entry: T) {
        if self.newest.len() == ROOM {
            self.older.push(self.newest.drain(..CHUNK).collect());
        }
        self.newest.push(entry);
    }

    /// Keeps `len` entries. Gives the first of the others, if there are any.
    #[inline]
    pub(super) fn cut(&mut self, len: usize) -> Option<T> {
        if let Some(chunk) = self.older.get(len / CHUNK) {
            self.newest.clear();
            self.newest.extend_from_slice(chunk);
            self.older.truncate(len / CHUNK);
        }
        let kept = len - self.older.len() * CHUNK;
        let first = *self.newest.get(kept)?;
        self.newest.truncate(kept);
        Some(first)
    }

    /// Unlike a derived clone, it keeps room to go on.
    pub(super) fn fork(&self) -> Self {
        let mut fork = Self { older: self.older.clone(), ..Self::new() };
        fork.newest.extend_from_slice(&self.newest);
        fork
    }
}
