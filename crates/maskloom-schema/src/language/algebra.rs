//! Languages made from texts and from other languages.

use super::alphabet::Alphabet;
use super::automaton::{Automaton, Edge};
use super::rows::{Interner, Rows};
use super::{ClassId, Language, StateId};
use crate::work::{Exhausted, Work};

impl Language {
    /// Every text.
    pub fn any() -> Self {
        Self::assemble(Alphabet::single(), Automaton::constant(1, true))
    }

    /// Exactly these texts.
    pub fn literals<'a>(
        texts: impl IntoIterator<Item = &'a str>,
        work: &mut Work,
    ) -> Result<Self, Exhausted> {
        let mut texts: Vec<&str> = texts.into_iter().collect();
        work.spend(texts.iter().map(|text| 8 + text.len()).sum())?;
        texts.sort_unstable();
        texts.dedup();

        let mut ascii = [false; 128];
        let is_new = |&c: &char| !c.is_ascii() || !std::mem::replace(&mut ascii[c as usize], true);
        let mut used: Vec<char> =
            texts.iter().flat_map(|text| text.chars()).filter(is_new).collect();
        used.sort_unstable();
        used.dedup();
        let sets = Rows::grouped(used.len(), used.iter().map(|&c| (c, c)).enumerate());
        let (alphabet, _) = Alphabet::separating(&sets, work)?;

        // A state of the trie is the stretch of texts that share their first `depth` bytes.
        let mut automaton = Automaton::new(alphabet.len(), 2 * used.len() + 1);
        let mut queue = std::collections::VecDeque::from([(&texts[..], 0)]);
        let mut edges = Vec::new();
        while let Some((stretch, depth)) = queue.pop_front() {
            let next = |text: &str| text[depth..].chars().next();
            let mut accepting = false;
            for branch in stretch.chunk_by(|a, b| next(a) == next(b)) {
                let Some(c) = next(branch[0]) else {
                    accepting = true;
                    continue;
                };
                queue.push_back((branch, depth + c.len_utf8()));
                edges.push((alphabet.class_of(c), StateId::new(automaton.len() + queue.len())));
            }
            automaton.add_state(accepting, &mut edges, work)?;
        }
        Ok(Self { is_list: true, ..Self::assemble(alphabet, automaton) })
    }

    /// The texts that are in both languages.
    pub fn intersect(&self, other: &Self, work: &mut Work) -> Result<Self, Exhausted> {
        if self.is_any() || other.is_any() {
            let narrower = if self.is_any() { other } else { self };
            work.spend(narrower.heap_bytes() / 4)?;
            return Ok(narrower.clone());
        }
        let mut sets = self.alphabet.ranges().clone();
        other.alphabet.ranges().iter().for_each(|ranges| _ = sets.push(ranges.iter().copied()));
        let (alphabet, parts) = Alphabet::separating(&sets, work)?;
        let sides = [(self, 0), (other, self.class_count())].map(|(language, offset)| Side {
            language,
            parts: &parts,
            offset,
        });

        let mut product = Automaton::new(alphabet.len(), 32);
        let mut pairs = Interner::new();
        let mut edges = Vec::new();
        pairs.intern(&[StateId::START; 2]);
        while product.len() < pairs.rows.len() {
            let pair = [0, 1].map(|side| pairs.rows[product.len()][side]);
            // Leading with the side that reads fewer classes keeps a large trie linear.
            let lead = usize::from(outlasts(sides[0].reads(pair[0]), sides[1].reads(pair[1])));
            let follower = sides[1 - lead].language;
            for (class, to) in sides[lead].reads(pair[lead]) {
                let example = alphabet.ranges()[class.index()][0].0;
                let targets = follower.targets(pair[1 - lead], follower.class_of(example));
                work.spend(2 + Interner::<StateId>::COST * targets.len())?;
                for &target in targets {
                    let next = if lead == 0 { [to, target] } else { [target, to] };
                    edges.push((class, StateId::new(pairs.intern(&next))));
                }
            }
            let accepting = self.is_accepting(pair[0]) && other.is_accepting(pair[1]);
            product.add_state(accepting, &mut edges, work)?;
        }
        Self::settle(alphabet, product, true, work)
    }

    /// The texts that are not in this language.
    pub fn complement(&self, work: &mut Work) -> Result<Self, Exhausted> {
        let source = self.deterministic(work)?;
        let outside = StateId::new(source.len());
        let to_outside = (0..source.class_count).map(|class| (ClassId::new(class), outside));
        let mut result = Automaton::new(source.class_count, source.len() + 1);
        let mut edges = Vec::new();
        for state in source.states() {
            edges.extend(to_outside.clone());
            source.edges(state).for_each(|(class, to)| edges[class.index()].1 = to);
            result.add_state(!source.is_accepting(state), &mut edges, work)?;
        }
        if result.targets.contains(&outside) {
            result.add_state(true, &mut to_outside.collect(), work)?;
        }
        Ok(Self::assemble(self.alphabet.clone(), result))
    }
}

/// One language of a product, seen through the classes common to both.
struct Side<'a> {
    language: &'a Language,
    /// The common classes that make up its class `i` are row `offset + i`.
    parts: &'a Rows<ClassId>,
    offset: usize,
}

impl Side<'_> {
    fn reads(&self, state: StateId) -> impl Iterator<Item = Edge> {
        self.language.edges(state).flat_map(|(class, to)| {
            self.parts[self.offset + class.index()].iter().map(move |&part| (part, to))
        })
    }
}

/// Whether `a` is longer than `b`, in the time it takes to read the shorter.
fn outlasts(mut a: impl Iterator, mut b: impl Iterator) -> bool {
    a.any(|_| b.next().is_none())
}
