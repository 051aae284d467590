//! Works out what follows from the nodes of an [`Outline`] once they are all there.

use std::cmp::Reverse;

use super::{Node, NodeId, Outline, Piece, Step};
use crate::id::unique;
use crate::language::StateId;

impl Outline {
    pub(super) fn new(
        nodes: Vec<Node>,
        end: NodeId,
        pieces: Vec<Piece>,
        markers: Vec<String>,
    ) -> Self {
        let mut outline = Self { id: unique(), nodes, end, pieces, markers };
        outline.find_ways_to_end();
        outline.find_reasoning();
        outline
    }

    fn find_reasoning(&mut self) {
        let texts: Vec<_> = (self.nodes.iter().enumerate())
            .filter_map(|(index, node)| {
                let (piece, exit) = node.piece?;
                let Piece::Text(triggers) = &self.pieces[piece] else { return None };
                Some((index, exit, triggers.strings.iter().any(|text| self.spells(exit, text))))
            })
            .collect();
        if !texts.iter().any(|&(.., is_closed)| is_closed) {
            return;
        }
        let mut follows_text = vec![false; self.nodes.len()];
        let mut pending: Vec<_> = texts.iter().map(|&(_, exit, _)| exit).collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut follows_text[id.index()], true) {
                let Node { bytes, jumps, piece, .. } = &self.nodes[id.index()];
                pending.extend(bytes.iter().map(|edge| edge.1).chain(jumps.iter().copied()));
                pending.extend(piece.map(|(_, exit)| exit));
            }
        }
        for (index, _, is_closed) in texts {
            self.nodes[index].is_reasoning = is_closed && !follows_text[index];
        }
    }

    /// Whether a literal that starts at `node` starts with `text`.
    fn spells(&self, node: NodeId, text: &str) -> bool {
        let step = |node: NodeId, byte| {
            self.nodes[node.index()].bytes.iter().find(|edge| edge.0 == byte).map(|edge| edge.1)
        };
        text.bytes().try_fold(node, step).is_some()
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
                (
                    (distance.saturating_add(length), pieces + u64::from(is_piece)),
                    (step, Reverse(to)),
                )
            };
            let shortest = steps.map(way).min().filter(|_| id != self.end);
            let is_last = bytes.is_empty()
                && piece.is_none()
                && jumps.iter().all(|to| self.nodes[to.index()].is_last);
            let node = &mut self.nodes[index];
            node.onward = shortest.map(|(_, (step, Reverse(to)))| (step, to));
            node.is_last = is_last;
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
