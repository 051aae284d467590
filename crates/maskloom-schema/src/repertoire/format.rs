//! Takes what cannot be written out of a format.

use super::{Repertoire, refusal};
use crate::error::{ErrorKind, SchemaError};
use crate::outline::{Format, NodeId, Outline};
use crate::patterns::{Pattern, Patterns};
use crate::work::Work;

/// Deeper than any format that compiles. What lies below is left for that refusal.
const MAX_DEPTH: usize = 256;

/// A literal, and a missing character in it.
type Loss<'f> = (&'f str, char);

impl Repertoire {
    /// `format` without the ways that pass a literal which cannot be written, if it has any.
    pub(crate) fn prune(&self, format: &Format) -> Result<Option<Format>, SchemaError> {
        if self.bare.is_empty() || self.loses_literal(format, 0) != Some(true) {
            return Ok(None);
        }
        self.pruned(format).map(Some).map_err(|(text, c)| refusal("the literal", text, c))
    }

    /// Gives no answer for a format that nests too deep.
    fn loses_literal(&self, format: &Format, depth: usize) -> Option<bool> {
        match format {
            _ if depth > MAX_DEPTH => None,
            Format::Literal(text) => Some(self.missing_in_literal(text).is_some()),
            Format::Choice(parts) | Format::Sequence(parts) => parts
                .iter()
                .try_fold(false, |loses, part| Some(loses | self.loses_literal(part, depth + 1)?)),
            Format::Repeat { item, .. } => self.loses_literal(item, depth + 1),
            _ => Some(false),
        }
    }

    fn pruned<'f>(&self, format: &'f Format) -> Result<Format, Loss<'f>> {
        Ok(match format {
            Format::Literal(text) if let Some(c) = self.missing_in_literal(text) => {
                return Err((text, c));
            }
            Format::Sequence(parts) => Format::Sequence(
                parts.iter().map(|part| self.pruned(part)).collect::<Result<_, _>>()?,
            ),
            Format::Choice(options) => {
                let options: Vec<_> = options.iter().map(|option| self.pruned(option)).collect();
                match options.first() {
                    Some(&Err(loss)) if options.iter().all(Result::is_err) => return Err(loss),
                    _ => Format::Choice(options.into_iter().flatten().collect()),
                }
            }
            &Format::Repeat { ref item, min, max } => match self.pruned(item) {
                Err(_) if min == 0 => Format::Sequence(Vec::new()),
                item => Format::Repeat { item: item?.into(), min, max },
            },
            _ => format.clone(),
        })
    }

    /// Seals the nodes inside a marker from which no text can go on, so that it comes only whole.
    pub(crate) fn seal(&self, outline: &mut Outline) {
        if self.markers.is_empty()
            || outline.markers().iter().all(|text| self.bare.first_in(text).is_none())
        {
            return;
        }
        // Every byte leads to a later node.
        for index in (0..outline.nodes.len()).rev() {
            let (nodes, node) = (&outline.nodes, &outline.nodes[index]);
            let is_open = |to: NodeId| !nodes[to.index()].is_sealed;
            let step = |from: NodeId, byte| {
                nodes[from.index()].bytes.iter().find(|edge| edge.0 == byte).map(|edge| edge.1)
            };
            let after = |marker: &String| marker.bytes().try_fold(NodeId::new(index), step);
            let goes_on = index == outline.end.index()
                || !node.jumps.is_empty()
                || node.piece.is_some()
                || (node.bytes.iter())
                    .any(|&(byte, to)| !self.bare.bytes.contains(byte) && is_open(to))
                || self.markers.iter().filter_map(after).any(is_open);
            outline.nodes[index].is_sealed = !goes_on;
        }
    }

    /// The first missing character of a literal that no marker covers.
    fn missing_in_literal(&self, mut text: &str) -> Option<char> {
        self.bare.first_in(text)?;
        loop {
            let c = text.chars().next()?;
            text = match self.markers.iter().find_map(|marker| text.strip_prefix(marker)) {
                Some(rest) => rest,
                None if self.bare.contains(c) => return Some(c),
                None => &text[c.len_utf8()..],
            };
        }
    }
}

impl Patterns {
    /// What can be written of `pattern`, which is not empty and is the regex `source` of a format.
    pub(crate) fn writable_regex(
        &self,
        pattern: Pattern,
        source: &str,
        work: &mut Work,
    ) -> Result<Pattern, SchemaError> {
        let missing = &self.repertoire.bare;
        let Some(c) = missing.obstacle(&pattern, || false) else { return Ok(pattern) };
        match missing.remove_from(&pattern, self, work) {
            Ok(rest) if rest.is_empty() => Err(refusal("the regex", source, c)),
            rest => rest.map_err(|cause| SchemaError::new(ErrorKind::Limit, "", cause.to_string())),
        }
    }
}
