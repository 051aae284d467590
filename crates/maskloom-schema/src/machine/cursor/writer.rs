//! Writes the cheapest values of a program. It keeps its own stack, since required members can
//! nest as deep as a schema has references.

use smallvec::SmallVec;

use super::phrases::{Phrase, Phrases, Rest};
use super::word;
use crate::algebra::ExprId;
use crate::language::StateId;
use crate::machine::{Partial, Spelling};
use crate::options::Whitespace;
use crate::program::{ObjectRule, Program, Rule, TextRule, spell};

/// What a container is still owed.
#[derive(Clone, Copy)]
enum Owed<'a, 'p> {
    /// Nodes, each so many times.
    Items(&'p [(ExprId, u32)]),
    /// The same, each after the slot of its key.
    Members(&'a ObjectRule, &'p [(usize, ExprId, u32)]),
}

/// Some members or items that share a node.
#[derive(Clone, Copy)]
struct Entries<'a> {
    /// For members: the object, and the slot of the keys.
    slot: Option<(&'a ObjectRule, usize)>,
    node: ExprId,
    times: u32,
}

enum Task<'a> {
    Value(ExprId),
    Byte(u8),
    /// With whether a comma comes first.
    Entries(Entries<'a>, bool),
}

pub(super) struct Writer<'a, 'p> {
    program: &'a Program,
    phrases: Option<&'p mut Phrases>,
    /// Writing stops once a text is longer than this.
    limit: usize,
    /// Whether it wrote a key or an item that may repeat another.
    pub(super) may_repeat: bool,
    tasks: SmallVec<Task<'a>, 8>,
}

/// Makes `out` the cheapest value of `node`, and says whether that is at most `limit` bytes long.
pub(crate) fn write_cheapest(
    program: &Program,
    node: ExprId,
    out: &mut Vec<u8>,
    limit: usize,
) -> bool {
    out.clear();
    Writer::new(program, None, limit).value(node, out);
    out.len() <= limit
}

impl<'a, 'p> Writer<'a, 'p> {
    pub(super) fn new(
        program: &'a Program,
        phrases: Option<&'p mut Phrases>,
        limit: usize,
    ) -> Self {
        Self { program, phrases, limit, may_repeat: false, tasks: SmallVec::new() }
    }

    /// Writes a comma or a colon.
    pub(super) fn separator(&self, byte: u8, out: &mut Vec<u8>) {
        out.push(byte);
        out.extend((self.program.whitespace == Whitespace::Spaced).then_some(b' '));
    }

    pub(super) fn value(&mut self, node: ExprId, out: &mut Vec<u8>) {
        self.recall(Phrase::Value(node), out, |this, _, out| {
            this.tasks.push(Task::Value(node));
            this.run(out);
        });
    }

    /// Writes what a container is still owed, and closes it.
    pub(super) fn rest(&mut self, rest: Rest, out: &mut Vec<u8>) {
        self.recall(Phrase::Rest(rest), out, |this, phrase, out| {
            if let Phrase::Rest(rest) = phrase {
                this.queue_rest(rest);
                this.run(out);
            }
        });
    }

    /// Appends a phrase, which `write` writes unless it is known. The result is the same either
    /// way, even at the limit.
    fn recall(
        &mut self,
        phrase: Phrase,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Self, &Phrase, &mut Vec<u8>),
    ) {
        if out.len() > self.limit {
            return;
        }
        let key = (std::ptr::from_ref(self.program).addr(), phrase);
        let known = self.phrases.as_ref().and_then(|phrases| phrases.get(&key));
        if let Some((text, may_repeat)) = known.filter(|(text, _)| text.len() <= self.limit) {
            self.may_repeat |= may_repeat;
            return out.extend_from_slice(text);
        }
        let (start, limit) = (out.len(), self.limit);
        let might_repeat = std::mem::take(&mut self.may_repeat);
        self.limit = limit.saturating_add(start);
        write(self, &key.1, out);
        if let Some(phrases) = self.phrases.as_mut().filter(|_| out.len() - start <= limit) {
            phrases.insert(key, &out[start..], self.may_repeat);
        }
        (self.limit, self.may_repeat) = (limit, self.may_repeat || might_repeat);
    }

    fn queue_rest(&mut self, &Rest { shape, ref words, progress, count, needs_comma }: &Rest) {
        const LIVE: &str = "a candidate can be finished";
        let nodes = self.program.nodes();
        if let Rule::Object(object) = self.program.rule(shape) {
            let members = object.plan(nodes, words, progress, count).expect(LIVE);
            self.queue(Owed::Members(object, &members), needs_comma);
        } else {
            let array = self.program.array(shape);
            let runs = array.plan(nodes, count, progress.tally).expect(LIVE);
            self.may_repeat |= array.is_unique && runs.iter().any(|&(_, times)| times > 0);
            self.queue(Owed::Items(&runs), needs_comma);
        }
    }

    fn queue(&mut self, owed: Owed<'a, '_>, needs_comma: bool) {
        let task = |slot, node, times| {
            (times > 0).then_some(Task::Entries(Entries { slot, node, times }, true))
        };
        match owed {
            Owed::Items(runs) => {
                self.tasks.push(Task::Byte(b']'));
                self.tasks
                    .extend(runs.iter().rev().filter_map(|&(node, times)| task(None, node, times)));
            }
            Owed::Members(object, members) => {
                self.tasks.push(Task::Byte(b'}'));
                let member = |&(slot, node, times)| task(Some((object, slot)), node, times);
                self.tasks.extend(members.iter().rev().filter_map(member));
            }
        }
        if let Some(Task::Entries(_, comma)) = self.tasks.last_mut() {
            *comma = needs_comma;
        }
    }

    fn run(&mut self, out: &mut Vec<u8>) {
        while let Some(task) = self.tasks.pop() {
            match task {
                _ if out.len() > self.limit => self.tasks.clear(),
                Task::Byte(byte) => out.push(byte),
                Task::Value(node) => self.open(node, out),
                Task::Entries(entries, needs_comma) => {
                    if entries.times > 1 {
                        self.tasks.push(Task::Entries(
                            Entries { times: entries.times - 1, ..entries },
                            true,
                        ));
                    }
                    if needs_comma {
                        self.separator(b',', out);
                    }
                    if let Some((object, slot)) = entries.slot {
                        self.key(object, slot, out);
                    }
                    self.tasks.push(Task::Value(entries.node));
                }
            }
        }
    }

    /// Writes a key of `slot` and its colon.
    pub(super) fn key(&mut self, object: &ObjectRule, slot: usize, out: &mut Vec<u8>) {
        out.push(b'"');
        match slot.checked_sub(object.names.len()) {
            None => out
                .extend_from_slice(self.program.literals().get(object.names.start as usize + slot)),
            Some(class) => {
                self.may_repeat = true;
                self.string(self.program.text(object.classes[class].keys), out);
            }
        }
        self.separator(b':', out);
    }

    fn string(&self, rule: &TextRule, out: &mut Vec<u8>) {
        finish_text(rule, StateId::START, 0, Partial::None, Spelling::Shortest, out, self.limit);
        out.push(b'"');
    }

    fn open(&mut self, node: ExprId, out: &mut Vec<u8>) {
        let program = self.program;
        match program.rule(program.nodes()[node].cheapest) {
            Rule::Unreached => unreachable!("a node with a value has a rule"),
            Rule::Word(kind) => out.extend_from_slice(word(*kind)),
            Rule::Number(set) if set.accepts(b"0") => out.push(b'0'),
            Rule::Number(set) => set.complete(b"", out),
            Rule::Literals(all) => {
                out.push(b'"');
                out.extend_from_slice(program.literals().shortest(*all));
            }
            Rule::Text(rule) => self.recall(Phrase::Value(node), out, |this, _, out| {
                out.push(b'"');
                this.string(rule, out);
            }),
            Rule::Array(array) => {
                out.push(b'[');
                self.may_repeat |= array.is_unique
                    && array.cheapest.iter().map(|&(_, times)| u64::from(times)).sum::<u64>() > 1;
                self.queue(Owed::Items(&array.cheapest), false);
            }
            Rule::Object(object) => {
                out.push(b'{');
                self.queue(Owed::Members(object, &object.cheapest_members(program.nodes())), false);
            }
        }
    }
}

/// Writes the shortest rest of a text, without a closing quote. `chars` counts a begun character.
pub(in crate::machine) fn finish_text(
    rule: &TextRule,
    mut state: StateId,
    mut chars: u32,
    mut partial: Partial,
    spelling: Spelling,
    out: &mut Vec<u8>,
    limit: usize,
) {
    if rule.pattern.is_none() {
        match spelling {
            Spelling::Any => partial.finish_freely(out),
            _ if partial != Partial::None => {
                write_next(rule, state, chars, partial, spelling, out);
            }
            _ => {}
        }
        let owed = rule.length.min.saturating_sub(chars) as usize;
        return out.resize(out.len() + owed.min(limit + 1), b'a');
    }
    while (partial != Partial::None || !rule.accepts(state, chars)) && out.len() <= limit {
        chars = chars.saturating_add((partial == Partial::None).into());
        let (from, next) = (out.len(), write_next(rule, state, chars, partial, spelling, out));
        // A long minimum is made up by repeating a character that leads back to its state.
        let (written, loops) = (from..out.len(), next == state && partial == Partial::None);
        let is_on_the_way = |chars: u32| {
            let after = rule.to_finish(state, chars.saturating_add(1));
            after.is_some_and(|left| rule.to_finish(state, chars) == Some(left + 1))
        };
        while loops && out.len() <= limit && is_on_the_way(chars) {
            out.extend_from_within(written.clone());
            chars += 1;
        }
        (state, partial) = (next, Partial::None);
    }
}

/// Writes what is missing of the character that makes the text `chars` long.
fn write_next(
    rule: &TextRule,
    state: StateId,
    chars: u32,
    partial: Partial,
    spelling: Spelling,
    out: &mut Vec<u8>,
) -> StateId {
    let (c, next) =
        rule.next_char(state, chars - 1, &partial.outcomes()).expect("a live text can be finished");
    let (from, mut buffer) = (out.len(), [0; 4]);
    match spelling {
        Spelling::Raw => out.extend_from_slice(c.encode_utf8(&mut buffer).as_bytes()),
        _ => spell(c.encode_utf8(&mut buffer), out),
    }
    out.drain(from..from + partial.len());
    next
}
