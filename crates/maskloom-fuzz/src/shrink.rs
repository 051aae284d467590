//! Reduces a failing trial to a small one that fails in the same way.

use std::time::{Duration, Instant};

use maskloom_corpus::Json;

use crate::failure::Failure;
use crate::tally::Tally;
use crate::trial::Trial;

/// Shrinking a real schema of a megabyte could go on for hours.
const PATIENCE: Duration = Duration::from_secs(20);

/// Takes parts out of the schema and the text for as long as the same fault shows.
pub fn shrink(mut trial: Trial<'_>, mut failure: Failure) -> (Trial<'_>, Failure) {
    let deadline = Instant::now() + PATIENCE;
    let size = |trial: &Trial| (trial.schema.to_string().len(), trial.suspect.len());
    trial.suspect.clone_from(&failure.text);
    loop {
        let before = size(&trial);
        for part in [Part::Schema, Part::Text] {
            // The node at `index` is tried again after each success, since a new one stands there.
            let mut index = 0;
            while let Some(candidates) = part.without(&trial, index) {
                if Instant::now() > deadline {
                    return (trial, failure);
                }
                let smaller = candidates.into_iter().find_map(|candidate| {
                    let found = candidate.run(&mut Tally::default()).err()?;
                    let candidate = Trial { suspect: found.text.clone(), ..candidate };
                    let better = found.fault == failure.fault && size(&candidate) < size(&trial);
                    better.then_some((candidate, found))
                });
                match smaller {
                    Some(smaller) => (trial, failure) = smaller,
                    None => index += 1,
                }
            }
        }
        if size(&trial) == before {
            return (trial, failure);
        }
    }
}

#[derive(Clone, Copy)]
enum Part {
    Schema,
    Text,
}

impl Part {
    /// The trials with less at node `index` of this part; none past the last node.
    fn without<'a>(self, trial: &Trial<'a>, index: usize) -> Option<Vec<Trial<'a>>> {
        let whole = match self {
            Part::Schema => trial.schema.clone(),
            Part::Text => str::from_utf8(&trial.suspect).ok()?.parse().ok()?,
        };
        let candidates = reductions(whole.nodes().get(index)?).into_iter().map(|node| {
            let whole = whole.with_node(index, &node);
            match self {
                Part::Schema => Trial { schema: whole, ..trial.clone() },
                Part::Text => Trial { suspect: whole.to_string().into_bytes(), ..trial.clone() },
            }
        });
        Some(candidates.collect())
    }
}

/// What may stand in the place of `node`: something inside it, or it with a part left out.
fn reductions(node: &Json) -> Vec<Json> {
    let inner =
        node.children().into_iter().flat_map(|child| [vec![child], child.children()].concat());
    let mut reductions: Vec<_> =
        inner.filter(|n| matches!(n, Json::Object(_))).take(16).cloned().collect();
    match node {
        Json::Array(items) => reductions.extend(omissions(items).map(Json::Array)),
        Json::Object(members) => reductions.extend(omissions(members).map(Json::Object)),
        _ => {}
    }
    reductions
}

/// The list without each entry in turn or, if it is long, without each eighth.
fn omissions<T: Clone>(list: &[T]) -> impl Iterator<Item = Vec<T>> {
    let run = if list.len() > 16 { list.len().div_ceil(8) } else { 1 };
    let starts = (0..list.len()).step_by(run);
    starts.map(move |start| [&list[..start], &list[list.len().min(start + run)..]].concat())
}
