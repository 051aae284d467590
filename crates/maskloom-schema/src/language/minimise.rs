//! Hopcroft's minimisation, for a trimmed deterministic automaton whose edges may be missing.
//!
//! Invariant: a block that splits keeps its number for the larger part. Every block is used once as
//! a splitter, so each edge is read a logarithmic number of times.

use super::StateId;
use super::automaton::Automaton;
use super::rows::Rows;

impl Automaton {
    pub fn minimised(self) -> Self {
        debug_assert!(self.deterministic);
        let reversed = self
            .states()
            .flat_map(|from| self.edges(from).map(move |(class, to)| (to.index(), (class, from))));
        let incoming = Rows::grouped(self.len(), reversed);

        let mut partition = Partition::new(self.len());
        partition.split(self.states().filter(|&state| self.is_accepting(state)));

        // The splitter's incoming edges, as one linked list for each class.
        let mut heads = vec![None; self.class_count];
        let mut links: Vec<(StateId, Option<u32>)> = Vec::with_capacity(self.targets.len());
        let mut classes = Vec::with_capacity(self.class_count);
        let mut splitter = 0;
        while splitter < partition.blocks.len() && partition.blocks.len() < self.len() {
            for state in partition.members(splitter) {
                for &(class, from) in &incoming[state.index()] {
                    let previous = heads[class.index()].replace(links.len() as u32);
                    links.push((from, previous));
                    if previous.is_none() {
                        classes.push(class);
                    }
                }
            }
            for class in classes.drain(..) {
                let head = heads[class.index()].take();
                let list = std::iter::successors(head, |&link| links[link as usize].1);
                partition.split(list.map(|link| links[link as usize].0));
            }
            links.clear();
            splitter += 1;
        }
        if partition.blocks.len() == self.len() {
            return self;
        }

        let mut block_names = vec![None; partition.blocks.len()];
        let mut unused = (0..).map(StateId);
        let name = |place: &Place| {
            let name = &mut block_names[place.block as usize];
            *name = name.or_else(|| unused.next());
            *name
        };
        self.renamed(&partition.places.iter().map(name).collect::<Vec<_>>())
    }
}

/// States in blocks, each block a stretch of `order`.
struct Partition {
    order: Vec<StateId>,
    places: Vec<Place>,
    blocks: Vec<Block>,
    touched: Vec<u32>,
}

struct Place {
    block: u32,
    position: u32,
}

/// `start..end` of the order. During a split, the chosen states gather in `start..chosen`.
#[derive(Clone, Copy)]
struct Block {
    start: u32,
    chosen: u32,
    end: u32,
}

impl Block {
    fn new(start: u32, end: u32) -> Self {
        Self { start, chosen: start, end }
    }
}

impl Partition {
    fn new(states: usize) -> Self {
        let mut blocks = Vec::with_capacity(states);
        blocks.push(Block::new(0, states as u32));
        Self {
            order: (0..states).map(StateId::new).collect(),
            places: (0..states as u32).map(|position| Place { block: 0, position }).collect(),
            blocks,
            touched: Vec::with_capacity(states),
        }
    }

    fn members(&self, block: usize) -> &[StateId] {
        &self.order[self.blocks[block].start as usize..self.blocks[block].end as usize]
    }

    /// Parts the distinct states `chosen` from the others in their blocks.
    fn split(&mut self, chosen: impl Iterator<Item = StateId>) {
        for state in chosen {
            let Place { block: id, position } = self.places[state.index()];
            let block = &mut self.blocks[id as usize];
            if block.end - block.start == 1 {
                continue;
            }
            if block.chosen == block.start {
                self.touched.push(id);
            }
            let displaced = self.order[block.chosen as usize];
            self.order.swap(position as usize, block.chosen as usize);
            self.places[displaced.index()].position = position;
            self.places[state.index()].position = block.chosen;
            block.chosen += 1;
        }
        while let Some(id) = self.touched.pop() {
            let Block { start, chosen, end } = self.blocks[id as usize];
            let (mut smaller, mut larger) = (Block::new(start, chosen), Block::new(chosen, end));
            if chosen - start > end - chosen {
                std::mem::swap(&mut smaller, &mut larger);
            }
            self.blocks[id as usize] = larger;
            if chosen < end {
                for state in &self.order[smaller.start as usize..smaller.end as usize] {
                    self.places[state.index()].block = self.blocks.len() as u32;
                }
                self.blocks.push(smaller);
            }
        }
    }
}
