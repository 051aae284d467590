//! Lists of lists in two flat allocations, and an interner built on them.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table::Entry};

/// A list of rows, each a list of `T`.
#[derive(Clone, Debug)]
pub(super) struct Rows<T> {
    /// Row `i` is `items[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Rows<T> {
    pub fn with_capacity(rows: usize, items: usize) -> Self {
        let mut bounds = Vec::with_capacity(rows + 1);
        bounds.push(0);
        Self { bounds, items: Vec::with_capacity(items) }
    }

    /// Sorts `(row, item)` pairs into `rows` rows, keeping their order within each.
    pub fn grouped(rows: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut bounds = vec![0u32; rows + 2];
        pairs.clone().for_each(|(row, _)| bounds[row + 2] += 1);
        for row in 2..bounds.len() {
            bounds[row] += bounds[row - 1];
        }
        let total = bounds[rows + 1] as usize;
        let mut items = pairs.clone().next().map_or_default(|(_, any)| vec![any; total]);
        pairs.for_each(|(row, item)| {
            items[bounds[row + 1] as usize] = item;
            bounds[row + 1] += 1;
        });
        bounds.pop();
        Self { bounds, items }
    }

    /// Adds a row and returns its index.
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) -> usize {
        self.items.extend(row);
        self.bounds.push(self.items.len() as u32);
        self.len() - 1
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = &[T]> + Clone {
        (0..self.len()).map(|row| &self[row])
    }

    /// All rows, end to end.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Where a row lies in [`Self::items`].
    #[inline]
    pub fn span(&self, row: usize) -> std::ops::Range<usize> {
        self.bounds[row] as usize..self.bounds[row + 1] as usize
    }

    pub fn heap_bytes(&self) -> usize {
        heap_bytes(&self.bounds) + heap_bytes(&self.items)
    }
}

impl<T: Copy> Index<usize> for Rows<T> {
    type Output = [T];

    #[inline]
    fn index(&self, row: usize) -> &[T] {
        &self.items[self.span(row)]
    }
}

pub(super) fn heap_bytes<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

/// Numbers distinct rows in the order of their first appearance.
pub(super) struct Interner<T> {
    pub rows: Rows<T>,
    table: HashTable<u32>,
    hasher: RandomState,
}

impl<T: Copy + Eq + std::hash::Hash> Interner<T> {
    /// The work of one call to [`Self::intern`], beside that of reading the row.
    pub const COST: usize = 12;

    pub fn new() -> Self {
        Self {
            rows: Rows::with_capacity(48, 128),
            table: HashTable::with_capacity(48),
            hasher: RandomState::default(),
        }
    }

    pub fn intern(&mut self, row: &[T]) -> usize {
        let Self { rows, table, hasher } = self;
        let same = |&id: &u32| rows[id as usize] == *row;
        let rehash = |&id: &u32| hasher.hash_one(&rows[id as usize]);
        match table.entry(hasher.hash_one(row), same, rehash) {
            Entry::Occupied(entry) => *entry.get() as usize,
            Entry::Vacant(entry) => {
                entry.insert(rows.len() as u32);
                rows.push(row.iter().copied())
            }
        }
    }
}
