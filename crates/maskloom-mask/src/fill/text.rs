//! Masks in free text, which allows every token that completes no trigger.

use std::sync::Arc;

use maskloom_schema::Triggers;
use maskloom_schema::machine::{Automaton, Branch, ByteSet, Machine, Prose, TriggerState};

use crate::cache::{Entry, Key};
use crate::index::trie::NodeId;
use crate::index::{Index, texts};

impl Index {
    /// If the machine is in free text: the tokens that the text cannot hold.
    #[inline]
    pub(crate) fn text_stoppers(
        &self,
        automaton: &Automaton,
        machine: &mut Machine,
    ) -> Option<Arc<Entry>> {
        if let Automaton::Json(_) = automaton {
            return None;
        }
        (0..machine.branch_count()).find_map(|branch| match machine.branch(automaton, branch) {
            Branch::Text(triggers, prose, _) => Some(self.stoppers(triggers, prose.triggers)),
            _ => None,
        })
    }

    pub(crate) fn stoppers(&self, triggers: &Triggers, state: TriggerState) -> Arc<Entry> {
        self.cache.get(Key::Triggers(triggers.strings.clone(), state), || {
            let mut tokens = Vec::new();
            if state == triggers.start() {
                let shortest = triggers.strings.iter().map(String::len).min().unwrap_or(usize::MAX);
                let mut firsts = ByteSet::default();
                firsts.extend(triggers.strings.iter().map(|trigger| trigger.as_bytes()[0]));
                let may_hold = |bytes: &[u8]| {
                    bytes.len() >= shortest
                        && bytes[..=bytes.len() - shortest]
                            .iter()
                            .any(|&byte| firsts.contains(byte))
                };
                let stops = |bytes: &[u8]| {
                    bytes
                        .iter()
                        .try_fold(state, |state, &byte| triggers.after(state, byte))
                        .is_none()
                };
                tokens.extend(
                    texts(self.vocabulary())
                        .filter(|(_, bytes)| may_hold(bytes) && stops(bytes))
                        .map(|(token, _)| token),
                );
            } else {
                tokens.extend(&self.stoppers(triggers, triggers.start()).tokens);
                self.finishers(triggers, self.all, (state, triggers.start()), &mut tokens);
            }
            Entry { tokens: tokens.into(), ..Entry::default() }
        })
    }

    /// The tokens that free text can hold, but cannot end with.
    pub(crate) fn unsettling(&self, triggers: &Triggers, from: Prose) -> Arc<Entry> {
        self.cache.get(Key::Unsettling(triggers.strings.clone(), from), || {
            let unsettles = |bytes: &[u8]| {
                let to = bytes.iter().try_fold(from, |prose, &byte| triggers.read(prose, byte));
                to.is_some_and(|to| !triggers.is_settled(to))
            };
            let found = texts(self.vocabulary()).filter(|(_, bytes)| {
                !triggers.is_settled_by(bytes[bytes.len() - 1]) && unsettles(bytes)
            });
            Entry { tokens: found.map(|(token, _)| token).collect(), ..Entry::default() }
        })
    }

    /// Gathers the tokens that finish a trigger which began before them. That is possible only
    /// while reading on from `state` differs from reading afresh.
    fn finishers(
        &self,
        triggers: &Triggers,
        node: NodeId,
        (state, afresh): (TriggerState, TriggerState),
        tokens: &mut Vec<u32>,
    ) {
        for (byte, child) in self.forest.children(node) {
            match (triggers.after(state, byte), triggers.after(afresh, byte)) {
                (None, _) => tokens.extend(self.forest.subtree(child)),
                (Some(state), Some(afresh)) if state != afresh => {
                    self.finishers(triggers, child, (state, afresh), tokens)
                }
                _ => {}
            }
        }
    }
}
