//! Builds an [`Outline`] from a [`Format`].
//!
//! Invariant: no edge leads back to the node from which a format is built. The alternatives of a
//! choice can therefore share it, and with it their common prefixes, as in a trie.
//!
//! Invariant: every edge leads to a later node, but for the jump that starts a repeat over.

use aho_corasick::nfa::noncontiguous::NFA;
use foldhash::HashMap;

use super::{Format, Node, NodeId, Outline, Piece, Step, Triggers};
use crate::algebra::{Bounds, TextShape};
use crate::compile::Compilation;
use crate::error::{ErrorKind, SchemaError};
use crate::id::unique;
use crate::language::StateId;
use crate::program::TextRule;
use crate::read::pattern_error_kind;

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
            Format::Repeat { item, min, max } => {
                let (mut exits, mut at) = (Vec::new(), from);
                for round in 0..max.unwrap_or((*min).max(1)) {
                    exits.extend((round >= *min).then_some(at));
                    let start = self.join(&[at])?;
                    let last = self.add(item, start, depth + 1)?;
                    at = self.join(&[last])?;
                    if max.is_none() && round + 1 >= *min {
                        self.jump(at, start);
                    }
                }
                exits.push(at);
                self.join(&exits)
            }
            Format::Text { .. } | Format::Schema(_) | Format::Regex(_) => {
                let (start, end) = (self.join(&[from])?, self.node()?);
                self.nodes[start.index()].piece = Some((self.piece(format)?, end));
                Ok(end)
            }
        }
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
                // The literal before a schema tells which one it is, such as by a tool's name.
                let program =
                    self.compilation.program(text).map_err(|error| match self.markers.last() {
                        Some(literal) => error.within(&format!("the schema after {literal:?}")),
                        None => error,
                    });
                Piece::Json(program?.into())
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
            Some(searcher) => Ok(Triggers { strings: strings.into(), searcher }),
            None => refuse(ErrorKind::Limit, "the triggers are too long"),
        }
    }
}

impl Outline {
    fn new(nodes: Vec<Node>, end: NodeId, pieces: Vec<Piece>, markers: Vec<String>) -> Self {
        let opens_with_text =
            matches!(pieces.first(), Some(Piece::Text(triggers)) if !triggers.strings.is_empty());
        let first_text = nodes
            .iter()
            .position(|node| node.piece.is_some())
            .filter(|_| opens_with_text)
            .map(NodeId::new);
        let mut outline = Self { id: unique(), nodes, end, pieces, markers, first_text };
        outline.find_ways_to_end();
        outline
    }

    /// From the last node back. Starting a repeat over is never shorter than leaving it.
    fn find_ways_to_end(&mut self) {
        // By node: the bytes on its way, and the pieces that add to them.
        let mut ways = vec![(0_u64, 0_u64); self.nodes.len()];
        for (index, id) in (0..self.nodes.len()).map(|index| (index, NodeId::new(index))).rev() {
            let Node { bytes, jumps, piece, .. } = &self.nodes[index];
            let steps = (bytes.iter().map(|&(byte, to)| (Step::Byte(byte), to)))
                .chain(jumps.iter().filter(|&&to| to > id).map(|&to| (Step::Jump, to)))
                .chain(piece.map(|(piece, to)| (Step::Piece(piece), to)));
            let way = |(step, to): (Step, NodeId)| {
                let ((distance, pieces), length) = (ways[to.index()], self.length(step));
                let is_piece = length > 0 && matches!(step, Step::Piece(_));
                ((distance.saturating_add(length), pieces + u64::from(is_piece)), (step, to))
            };
            let shortest = steps.map(way).min().filter(|_| id != self.end);
            let is_last = bytes.is_empty()
                && piece.is_none()
                && jumps.iter().all(|to| self.nodes[to.index()].is_last);
            let node = &mut self.nodes[index];
            (node.onward, node.is_last) = (shortest.map(|(_, onward)| onward), is_last);
            ways[index] = shortest.map_or((0, 0), |(way, _)| way);
        }
    }

    /// The fewest bytes that a step reads.
    fn length(&self, step: Step) -> u64 {
        match step {
            Step::Jump => 0,
            Step::Byte(_) => 1,
            Step::Piece(piece) => match &self.pieces[piece] {
                Piece::Json(program) => program.nodes()[program.root].cost,
                Piece::Regex(rule) => rule.to_finish(StateId::START, 0).unwrap_or(0),
                Piece::Text(_) => 0,
            },
        }
    }
}
