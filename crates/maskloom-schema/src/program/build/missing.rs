//! Keeps the characters that cannot be written out of the rules, and finds which of them is to
//! blame when that leaves the root without a value.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::Builder;
use crate::algebra::{ExprId, Fault, Shape, ShapeId, TextShape};
use crate::patterns::Pattern;
use crate::program::{NO_VALUE, Rule};

/// The keywords that can ask for a string, and for a key.
const OF_STRINGS: &str = "const enum pattern format";
const OF_KEYS: &str = "const enum required dependentRequired dependencies propertyNames \
    patternProperties properties";

impl Builder<'_, '_> {
    /// The text, without the missing characters if the machine could come to depend on one. None
    /// if that leaves nothing.
    pub(super) fn writable(&mut self, text: TextShape) -> Result<Option<TextShape>, Fault> {
        if self.obstacle(&text).is_none() {
            return Ok(Some(text));
        }
        let pattern = text.pattern.as_ref().unwrap_or_else(|| Pattern::any());
        let rest = self.missing.remove_from(pattern, self.algebra.patterns, self.algebra.work)?;
        Ok(match self.algebra.text(TextShape { pattern: Some(rest), ..text })? {
            Some(Shape::Text(rest)) => Some(rest),
            _ => None,
        })
    }

    fn obstacle(&self, TextShape { pattern, length }: &TextShape) -> Option<char> {
        let pattern = match pattern {
            _ if self.missing.is_empty() => return None,
            Some(pattern) => pattern,
            None if self.may_use_up_free_text => Pattern::any(),
            None => return None,
        };
        self.missing.obstacle(pattern, || !length.is_open() || !pattern.is_always_endless())
    }

    /// Whether the rule of a class of keys holds all that its shape does.
    pub(super) fn is_intact(&self, keys: ShapeId) -> bool {
        self.obstacle_in(keys).is_none()
    }

    fn obstacle_in(&self, shape: ShapeId) -> Option<char> {
        match &self.algebra[shape] {
            Shape::Literals(texts) => texts.iter().find_map(|text| self.missing.first_in(text)),
            Shape::Text(text) | Shape::Except(text, _) => self.obstacle(text),
            _ => None,
        }
    }

    /// A character that was taken out, and where. What the root needs and lacks is searched first.
    pub(super) fn find_loss(&self) -> Option<(ExprId, Fault)> {
        let (mut queue, mut seen) =
            (VecDeque::from([(self.program.root, true)]), HashSet::default());
        let mut lesser = None;
        while let Some((expr, is_needed)) = queue.pop_front() {
            if !seen.insert((expr, is_needed)) {
                continue;
            }
            for &(_, shape) in self.program.shapes(expr) {
                for (is_owed, keyword, character) in self.losses(shape) {
                    let loss = (expr, Fault::Unwritable { keyword, character });
                    if is_needed && is_owed {
                        return Some(loss);
                    }
                    lesser.get_or_insert(loss);
                }
                for (node, is_owed) in self.inner_nodes(shape) {
                    if is_needed && is_owed && self.program.nodes[node].cost == NO_VALUE {
                        queue.push_front((node, true));
                    } else {
                        queue.push_back((node, false));
                    }
                }
            }
        }
        lesser
    }

    /// What a shape itself has lost: whether all its values need it, the keywords that may have
    /// asked for it, and the character.
    fn losses(&self, shape: ShapeId) -> Vec<(bool, &'static str, char)> {
        let Shape::Object(object) = &self.algebra[shape] else {
            return Vec::from_iter(self.obstacle_in(shape).map(|c| (true, OF_STRINGS, c)));
        };
        let names = object.members.iter().filter_map(|member| {
            Some((member.need.is_owed(), OF_KEYS, self.missing.first_in(member.name)?))
        });
        let classes = object.classes.iter().filter_map(|class| self.obstacle_in(class.keys));
        names.chain(classes.map(|c| (false, OF_KEYS, c))).collect()
    }

    /// The nodes of a shape's items or members, each with whether it may be owed.
    fn inner_nodes(&self, shape: ShapeId) -> Vec<(ExprId, bool)> {
        match self.program.rule(shape) {
            Rule::Object(object) => (object.slots.iter())
                .flat_map(|slot| slot.choices.iter().map(|one| (one.node, slot.need.is_owed())))
                .collect(),
            rule => rule.choices().map(|choice| (choice.node, true)).collect(),
        }
    }
}
