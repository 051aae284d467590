//! Takes what cannot be written out of a format.

use super::{Repertoire, refusal};
use crate::error::{ErrorKind, SchemaError};
use crate::outline::Format;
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
            Format::Literal(text) => Some(self.bare.first_in(text).is_some()),
            Format::Choice(parts) | Format::Sequence(parts) => parts
                .iter()
                .try_fold(false, |loses, part| Some(loses | self.loses_literal(part, depth + 1)?)),
            Format::Repeat { item, .. } => self.loses_literal(item, depth + 1),
            _ => Some(false),
        }
    }

    fn pruned<'f>(&self, format: &'f Format) -> Result<Format, Loss<'f>> {
        Ok(match format {
            Format::Literal(text) if let Some(c) = self.bare.first_in(text) => {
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
