//! Builds an [`Outline`] from a [`Format`].
//!
//! Invariant: no edge leads back to the node from which a format is built. The alternatives of a
//! choice can therefore share it, and with it their common prefixes, as in a trie.
//!
//! Invariant: every edge leads to a later node, but for the jump that starts a repeat over.

use aho_corasick::nfa::noncontiguous::NFA;
use foldhash::HashMap;

use super::{Format, Node, NodeId, Outline, Piece, Triggers};
use crate::algebra::{Bounds, TextShape};
use crate::compile::Compilation;
use crate::error::{ErrorKind, SchemaError};
use crate::program::TextRule;
use crate::read::{Root, pattern_error_kind};

/// The deepest nesting of formats.
const MAX_DEPTH: usize = 128;

pub(crate) fn build(
    format: &Format,
    compilation: &mut Compilation,
) -> Result<Outline, SchemaError> {
    let mut builder = Builder {
        compilation,
        nodes: vec![Node::default()],
        pieces: Vec::new(),
        markers: Vec::new(),
        compiled: HashMap::default(),
    };
    let end = builder.add(format, NodeId::default(), 0)?;
    let Builder { nodes, pieces, mut markers, .. } = builder;
    markers.sort_unstable();
    markers.dedup();
    Ok(Outline::new(nodes, end, pieces, markers.into_iter().cloned().collect()))
}

/// The outline of just the texts of a language.
pub(crate) fn of_language(rule: TextRule) -> Outline {
    let (end, pieces) = (NodeId::new(1), vec![Piece::Regex(rule)]);
    Outline::new(
        vec![Node { piece: Some((0, end)), ..Node::default() }, Node::default()],
        end,
        pieces,
        Vec::new(),
    )
}

struct Builder<'f, 'c, 'o> {
    compilation: &'c mut Compilation<'o>,
    nodes: Vec<Node>,
    pieces: Vec<Piece>,
    markers: Vec<&'f String>,
    /// The piece of each format, which may come again.
    compiled: HashMap<&'f Format, usize>,
}

fn refuse<T>(kind: ErrorKind, message: impl Into<String>) -> Result<T, SchemaError> {
    Err(SchemaError::new(kind, "", message))
}

impl<'f> Builder<'f, '_, '_> {
    fn node(&mut self) -> Result<NodeId, SchemaError> {
        if self.compilation.work.spend(25).is_err() {
            return refuse(
                ErrorKind::Limit,
                "the format is too large; use fewer literals or smaller repeat counts",
            );
        }
        self.nodes.push(Node::default());
        Ok(NodeId::new(self.nodes.len() - 1))
    }

    fn jump(&mut self, from: NodeId, to: NodeId) {
        self.nodes[from.index()].jumps.push(to);
    }

    /// A new node that each of `sources` leads to.
    fn join(&mut self, sources: &[NodeId]) -> Result<NodeId, SchemaError> {
        let node = self.node()?;
        sources.iter().for_each(|&source| self.jump(source, node));
        Ok(node)
    }

    /// Adds `format` at `from`, and gives the node after it.
    fn add(
        &mut self,
        format: &'f Format,
        from: NodeId,
        depth: usize,
    ) -> Result<NodeId, SchemaError> {
        if depth > MAX_DEPTH {
            return refuse(
                ErrorKind::Limit,
                format!("the format nests more than {MAX_DEPTH} deep"),
            );
        }
        match format {
            Format::Literal(text) => {
                self.markers.push(text);
                text.bytes().try_fold(from, |at, byte| self.byte(at, byte))
            }
            Format::Sequence(parts) => {
                parts.iter().try_fold(from, |at, part| self.add(part, at, depth + 1))
            }
            Format::Choice(options) if options.is_empty() => {
                refuse(ErrorKind::Unsatisfiable, "a choice needs at least one option")
            }
            Format::Choice(options) => {
                let lasts = options.iter().map(|option| self.add(option, from, depth + 1));
                let lasts = lasts.collect::<Result<Vec<_>, _>>()?;
                self.join(&lasts)
            }
            Format::Repeat { min, max: Some(max), .. } if min > max => refuse(
                ErrorKind::Unsatisfiable,
                format!("a repeat of at least {min} cannot be at most {max}"),
            ),
            Format::Repeat { item, min, max } => self.repeat(item, *min, *max, from, depth + 1),
            Format::Text { .. }
            | Format::Schema(_)
            | Format::Arguments { .. }
            | Format::Regex(_) => {
                let (start, end) = (self.join(&[from])?, self.node()?);
                self.nodes[start.index()].piece = Some((self.piece(format)?, end));
                Ok(end)
            }
        }
    }

    fn repeat(
        &mut self,
        item: &'f Format,
        min: u32,
        max: Option<u32>,
        from: NodeId,
        depth: usize,
    ) -> Result<NodeId, SchemaError> {
        let (mut exits, mut at, mut first_enough) = (Vec::new(), from, None);
        let rounds = max.unwrap_or(min.max(1));
        for round in 0..rounds {
            exits.extend((round >= min).then_some(at));
            let start = self.join(&[at])?;
            let last = self.add(item, start, depth)?;
            at = self.join(&[last])?;
            if round + 1 >= min && max.is_none() {
                self.jump(at, start);
            } else if round + 1 >= min && rounds > min.max(1) {
                let first: usize = *first_enough.get_or_insert(start.index());
                for (twin, node) in (first..).zip(&mut self.nodes[start.index()..]) {
                    node.twin.get_or_insert(NodeId::new(twin));
                }
            }
        }
        exits.push(at);
        self.join(&exits)
    }

    fn byte(&mut self, from: NodeId, byte: u8) -> Result<NodeId, SchemaError> {
        if let Some(&(_, known)) =
            self.nodes[from.index()].bytes.iter().find(|(other, _)| *other == byte)
        {
            return Ok(known);
        }
        let node = self.node()?;
        self.nodes[from.index()].bytes.push((byte, node));
        Ok(node)
    }

    fn piece(&mut self, format: &'f Format) -> Result<usize, SchemaError> {
        if let Some(&known) = self.compiled.get(format) {
            return Ok(known);
        }
        let piece = match format {
            Format::Schema(text) => {
                // The literal before a schema tells which one it is, such as by a tag's name.
                let program = self.compilation.program(text, Root::Any);
                let program = program.map_err(|error| match self.markers.last() {
                    Some(literal) => error.within(&format!("the schema after {literal:?}")),
                    None => error,
                });
                Piece::Json(program?.into())
            }
            Format::Arguments { tool, schema } => {
                Piece::Json(self.compilation.arguments(tool, schema)?.into())
            }
            Format::Regex(source) => Piece::Regex(self.regex(source)?),
            Format::Text { until } => {
                self.markers.extend(until);
                Piece::Text(self.triggers(until)?.into())
            }
            _ => unreachable!("the other formats are made of nodes"),
        };
        self.pieces.push(piece);
        self.compiled.insert(format, self.pieces.len() - 1);
        Ok(self.pieces.len() - 1)
    }

    fn regex(&mut self, source: &str) -> Result<TextRule, SchemaError> {
        let Compilation { patterns, work, .. } = self.compilation;
        let pattern = patterns
            .whole(source, work)
            .or_else(|error| refuse(pattern_error_kind(&error), error.to_string()))?;
        if pattern.is_empty() {
            return refuse(ErrorKind::Unsatisfiable, "no text matches the regex");
        }
        let pattern = patterns.writable_regex(pattern, source, work)?;
        TextRule::new(TextShape { pattern: Some(pattern), length: Bounds::ANY }, work)
            .or_else(|cause| refuse(ErrorKind::Limit, cause.to_string()))
    }

    fn triggers(&mut self, until: &[String]) -> Result<Triggers, SchemaError> {
        if until.iter().any(String::is_empty) {
            return refuse(
                ErrorKind::Invalid,
                "a marker or trigger that ends free text cannot be empty",
            );
        }
        let mut strings = until.to_vec();
        strings.sort_unstable();
        strings.dedup();
        let size = 2000 + 20 * strings.iter().map(String::len).sum::<usize>();
        match self
            .compilation
            .work
            .spend(size)
            .ok()
            .and_then(|()| NFA::builder().prefilter(false).build(&strings).ok())
        {
            Some(searcher) => {
                let triggers = Triggers { strings: strings.into(), searcher, overlap: false };
                Ok(Triggers { overlap: triggers.any_overlap(), ..triggers })
            }
            None => refuse(ErrorKind::Limit, "the triggers are too long"),
        }
    }
}
