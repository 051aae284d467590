//! The reply so far, built from a worker's events.
//!
//! Invariant: updates come as `Start`; then for each choice its blocks, each `Open`, `Grow`…,
//! `Close`, and one `Finish`; then `End`. A whole reply is written from the same transcript that
//! its stream is, so the two cannot differ.

use std::ops::Index;

use maskloom_model::Counts;

use crate::reader::Piece;

/// What a worker reports of one choice.
pub(crate) enum Event {
    Piece(Piece),
    Finished(Finish, Counts),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Finish {
    /// The model ended its answer.
    Complete,
    /// The token limit cut or shaped it.
    Limit,
    /// This stop sequence came.
    Stop(String),
}

pub(crate) struct Transcript {
    pub(crate) id: String,
    pub(crate) created: u64,
    pub(crate) model: String,
    pub(crate) choices: Vec<Choice>,
    pub(crate) usage: Counts,
}

#[derive(Default)]
pub(crate) struct Choice {
    pub(crate) blocks: Vec<Block>,
    pub(crate) finish: Option<Finish>,
}

/// A run of text, or a call of `tool` with `text` as its arguments.
pub(crate) struct Block {
    pub(crate) id: String,
    pub(crate) tool: Option<String>,
    pub(crate) text: String,
}

/// Where a block is.
#[derive(Clone, Copy)]
pub(crate) struct At {
    pub(crate) choice: usize,
    pub(crate) block: usize,
}

pub(crate) enum Update {
    Start,
    Open(At),
    Grow(At, String),
    Close(At),
    Finish(usize),
    End,
}

impl Transcript {
    pub(crate) fn new(model: &str, choices: usize, prompt_tokens: usize) -> Self {
        Self {
            id: fresh_id(),
            created: crate::api::unix_time(),
            model: model.to_owned(),
            choices: (0..choices).map(|_| Choice::default()).collect(),
            usage: Counts { prompt: prompt_tokens, ..Counts::default() },
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.choices.iter().all(|choice| choice.finish.is_some())
    }

    pub(crate) fn calls_before(&self, at: At) -> usize {
        self.choices[at.choice].blocks[..at.block].iter().filter(|b| b.tool.is_some()).count()
    }

    pub(crate) fn record(&mut self, choice: usize, event: Event) -> Vec<Update> {
        let mut updates = Vec::new();
        let in_text = self.choices[choice].blocks.last().map(|block| block.tool.is_none());
        match event {
            Event::Piece(Piece::Call(name)) => self.open(choice, Some(name), &mut updates),
            Event::Piece(Piece::Arguments(text)) => self.grow(choice, text, &mut updates),
            Event::Piece(Piece::Text(text)) => {
                if in_text != Some(true) {
                    self.open(choice, None, &mut updates);
                }
                self.grow(choice, text, &mut updates);
            }
            Event::Finished(finish, counts) => {
                // Clients look for the first block even in an empty answer.
                if in_text.is_none() {
                    self.open(choice, None, &mut updates);
                }
                self.choices[choice].finish = Some(finish);
                self.usage.written += counts.written;
                // The prompt is counted once, and later choices take it from the first.
                if choice == 0 {
                    self.usage.cached = counts.cached;
                }
                updates.extend(self.last(choice).map(Update::Close));
                updates.push(Update::Finish(choice));
                updates.extend(self.is_finished().then_some(Update::End));
            }
        }
        updates
    }

    fn last(&self, choice: usize) -> Option<At> {
        Some(At { choice, block: self.choices[choice].blocks.len().checked_sub(1)? })
    }

    fn open(&mut self, choice: usize, tool: Option<String>, updates: &mut Vec<Update>) {
        updates.extend(self.last(choice).map(Update::Close));
        self.choices[choice].blocks.push(Block { id: fresh_id(), tool, text: String::new() });
        updates.extend(self.last(choice).map(Update::Open));
    }

    fn grow(&mut self, choice: usize, text: String, updates: &mut Vec<Update>) {
        if let Some(at) = self.last(choice) {
            self.choices[choice].blocks[at.block].text += &text;
            updates.push(Update::Grow(at, text));
        }
    }
}

impl Index<At> for Transcript {
    type Output = Block;

    fn index(&self, at: At) -> &Block {
        &self.choices[at.choice].blocks[at.block]
    }
}

impl Choice {
    pub(crate) fn has_calls(&self) -> bool {
        self.blocks.iter().any(|block| block.tool.is_some())
    }
}

fn fresh_id() -> String {
    (0..24).map(|_| fastrand::alphanumeric()).collect()
}
