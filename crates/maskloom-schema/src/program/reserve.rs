//! An upper bound on the completion of any prefix, below which a token budget may bind.

use super::text::spelled_len;
use super::{Choices, Cost, Program, Rule, TextRule, add};
use crate::algebra::ExprId;
use crate::language::StateId;
use crate::options::Whitespace;

/// The bytes that finish half a character at most, and a few that tell a key from those before it.
const TEXT_SLACK: Cost = 16;

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reserve {
    /// For the whole document, or if it is recursive for each level.
    bytes: Cost,
    /// Whether a completion may have to steer around values that have come.
    avoids_repeats: bool,
}

impl TextRule {
    /// The most bytes that finishing any of its prefixes takes.
    pub fn longest_completion(&self) -> u64 {
        let Some(pattern) = &self.pattern else { return u64::from(self.length.min) + TEXT_SLACK };
        let easiest = pattern
            .used_classes()
            .iter()
            .filter_map(|&class| self.easiest(class, &[('\0', char::MAX)]));
        let width = easiest.map(spelled_len).max().unwrap_or(1);
        let chars = match self.length.min {
            0 => u64::from(pattern.farthest()) + 1,
            min => u64::from(min) + pattern.state_count() as u64,
        };
        chars.min(self.length.max.into()) * width as u64 + TEXT_SLACK
    }
}

impl Program {
    /// The most bytes that finishing takes with `depth` containers open and `remembered` bytes to
    /// avoid.
    pub(crate) fn reserve(&self, depth: u32, remembered: usize) -> u64 {
        let Reserve { bytes, avoids_repeats } = *self.reserve.get_or_init(|| self.find_reserve());
        let bytes =
            if self.is_recursive { bytes.saturating_mul(u64::from(depth) + 1) } else { bytes };
        let bytes =
            if avoids_repeats { add(bytes.saturating_mul(2), remembered as u64) } else { bytes };
        // Below the schema's own levels only free values nest, and each closes with `":0}` or less.
        let bytes = add(bytes, 5 * u64::from(depth));
        if self.whitespace == Whitespace::Spaced { bytes.saturating_mul(2) } else { bytes }
    }

    fn find_reserve(&self) -> Reserve {
        let mut bounds = vec![TEXT_SLACK; self.nodes.0.len()];
        let mut by_shape = vec![None; self.rules.len()];
        let (mut highest, mut avoids_repeats) = (0, false);
        // Costs count a pattern's characters, which may take six bytes each.
        let scale = if self.texts().any(has_wide_chars) { 6 } else { 1 };
        for &node in &self.order {
            for &(_, shape) in self.shapes(node) {
                let inner = |node: ExprId| {
                    if self.is_recursive {
                        self.nodes[node].cost.saturating_mul(scale)
                    } else {
                        bounds[node.index()]
                    }
                };
                let bound = *by_shape[shape.index()]
                    .get_or_insert_with(|| self.bound(self.rule(shape), scale, inner));
                bounds[node.index()] = bounds[node.index()].max(bound);
                highest = highest.max(bound);
                avoids_repeats |= match self.rule(shape) {
                    Rule::Array(array) => array.is_unique,
                    Rule::Object(object) => {
                        object.classes.iter().any(|class| !class.keys.is_whole())
                    }
                    _ => false,
                };
            }
        }
        Reserve { bytes: highest, avoids_repeats }
    }

    /// The bound for one rule, given that for a value inside it.
    fn bound(&self, rule: &Rule, scale: Cost, inner: impl Fn(ExprId) -> Cost) -> Cost {
        let most = |choices: &Choices, of: &dyn Fn(ExprId) -> Cost| {
            self.nodes.usable(choices).map(|choice| of(choice.node)).max().unwrap_or(0)
        };
        let dearest = |choices: &Choices| {
            add(most(choices, &|node| self.nodes[node].cost).saturating_mul(scale), 1)
        };
        match rule {
            Rule::Unreached | Rule::Word(_) => 5,
            Rule::Number(set) => set.longest_completion() as Cost,
            Rule::Literals(span) => span
                .range()
                .map(|index| self.literals.get(index).len() as Cost + 1)
                .max()
                .unwrap_or(0),
            Rule::Text(text) => text.longest_completion() + 2,
            Rule::Array(array) => {
                let counted: u64 = array
                    .counters
                    .iter()
                    .map(|counter| u64::from(counter.times.min) + array.positions.len() as u64)
                    .sum();
                let each = array.positions.iter().map(dearest).max().unwrap_or(0)
                    + if array.is_unique { TEXT_SLACK } else { 0 };
                let current =
                    array.positions.iter().map(|choices| most(choices, &inner)).max().unwrap_or(0);
                add(each.saturating_mul(u64::from(array.length.min) + counted), add(current, 3))
            }
            Rule::Object(object) => {
                let (mut owed, mut dearest_member, mut current) = (2, 0, 0);
                for (index, slot) in
                    object.slots.iter().enumerate().filter(|(_, slot)| slot.is_usable)
                {
                    let key = match index.checked_sub(object.names.len()) {
                        Some(class) => {
                            self.text(object.classes[class].keys).longest_completion() + 4
                        }
                        None => {
                            self.literals.get(object.names.start as usize + index).len() as Cost + 3
                        }
                    };
                    let member = add(key, dearest(&slot.choices));
                    let is_implied =
                        object.implications.iter().any(|&(_, implied)| implied as usize == index);
                    if slot.need != crate::algebra::Need::Optional || is_implied {
                        owed = add(owed, member);
                    }
                    dearest_member = dearest_member.max(member);
                    current = current.max(add(key, most(&slot.choices, &inner)));
                }
                let further = u64::from(object.size.min) + u64::from(object.duties.count_ones());
                add(add(owed, current), dearest_member.saturating_mul(further))
            }
        }
    }
}

/// Whether the shortest text of a rule holds a character of more than one byte.
fn has_wide_chars(text: &TextRule) -> bool {
    let (mut state, mut chars) = (StateId::START, 0);
    while text.pattern.is_some() && !text.accepts(state, chars) && chars < 4096 {
        match text.next_char(state, chars, &[('\0', char::MAX)]) {
            Some((c, next)) if spelled_len(c) == 1 => (state, chars) = (next, chars + 1),
            _ => return true,
        }
    }
    false
}
