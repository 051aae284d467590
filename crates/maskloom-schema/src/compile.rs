//! The way from a schema's text, or a format, to an automaton.

use foldhash::HashMap;

use crate::algebra::{Algebra, Fault, TextShape};
use crate::error::{ErrorKind, Note, SchemaError};
use crate::json::Document;
use crate::language::Language;
use crate::machine::Automaton;
use crate::options::{Options, Reading};
use crate::outline::{self, Format};
use crate::patterns::{Pattern, Patterns};
use crate::program::{self, Program, TextRule};
use crate::read::{self, Reader, Root};
use crate::repertoire::{self, Repertoire};
use crate::subset::rewrite;
use crate::work::Work;

/// With `strict = false`, how often a schema may run out of work before it is refused after all.
const MAX_OVERRUNS: u32 = 3;

/// Compiles a JSON Schema. The notes say what was dropped.
pub fn json_schema(
    text: &str,
    options: &Options,
    patterns: &Patterns,
) -> Result<(Automaton, Vec<Note>), SchemaError> {
    let mut compilation = Compilation::new(options, patterns, false);
    Ok((Automaton::Json(compilation.program(text, Root::Any)?), compilation.notes))
}

/// Compiles a format. The notes say what was dropped.
pub fn format(
    format: &Format,
    options: &Options,
    patterns: &Patterns,
) -> Result<(Automaton, Vec<Note>), SchemaError> {
    if let Format::Schema(text) = format {
        return json_schema(text, options, patterns);
    }
    let mut compilation = Compilation::new(options, patterns, false);
    if let Format::Arguments { tool, schema } = format {
        return Ok((Automaton::Json(compilation.arguments(tool, schema)?), compilation.notes));
    }
    let pruned = patterns.repertoire.prune(format)?;
    let outline = outline::build(pruned.as_ref().unwrap_or(format), &mut compilation)?;
    Ok((Automaton::Outline(outline), compilation.notes))
}

/// Compiles a choice among strings, none of which names a special token.
pub fn choice<'a>(
    options: impl IntoIterator<Item = &'a str>,
    patterns: &Patterns,
) -> Result<Automaton, SchemaError> {
    let too_large =
        |_| SchemaError::new(ErrorKind::Limit, "", "the options are too many or too long");
    let work = &mut Work::default();
    let mut loss = None;
    let options = options.into_iter().filter(|&option| {
        let missing = patterns.repertoire.bare.first_in(option);
        loss = loss.or(missing.map(|c| (option, c)));
        missing.is_none()
    });
    let language = Language::literals(options, work).map_err(too_large)?;
    if language.is_empty() {
        return Err(match loss {
            Some((option, c)) => repertoire::refusal("no option can be written:", option, c),
            None => {
                SchemaError::new(ErrorKind::Unsatisfiable, "", "a choice needs at least one option")
            }
        });
    }
    let text = TextShape { pattern: Some(Pattern::new(language)), ..TextShape::default() };
    Ok(Automaton::Outline(outline::of_language(TextRule::new(text, work).map_err(too_large)?)))
}

/// Says whether a schema compiles, and lists all of it that is not enforced as written.
///
/// # Errors
/// The error that compiling it would give.
pub fn check(schema: &str, options: &Options) -> Result<Vec<Note>, SchemaError> {
    let patterns = Patterns::new(16 << 20, Repertoire::default());
    let mut compilation = Compilation::new(options, &patterns, true);
    compilation.program(schema, Root::Any)?;
    Ok(compilation.notes)
}

/// What the schemas of one grammar share.
pub(crate) struct Compilation<'o> {
    options: &'o Options,
    pub(crate) patterns: &'o Patterns,
    pub(crate) work: Work,
    notes_all: bool,
    notes: Vec<Note>,
    overruns: u32,
}

impl<'o> Compilation<'o> {
    fn new(options: &'o Options, patterns: &'o Patterns, notes_all: bool) -> Self {
        Self { options, patterns, work: Work::default(), notes_all, notes: Vec::new(), overruns: 0 }
    }

    pub(crate) fn arguments(&mut self, tool: &str, schema: &str) -> Result<Program, SchemaError> {
        self.program(schema, Root::Arguments)
            .map_err(|error| error.within(&format!("the tool {tool:?}")))
    }

    pub(crate) fn program(&mut self, text: &str, root: Root) -> Result<Program, SchemaError> {
        let document = Document::parse(text)?;
        read::check_root(document.root())?;
        if self.options.reading == Reading::AsSent {
            return self.read_and_build(&document, root);
        }
        let mut subset = rewrite(document.root())?;
        self.notes.append(&mut subset.notes);
        Document::parse(&subset.text)
            .and_then(|rewritten| self.read_and_build(&rewritten, root))
            .map_err(|error| subset.relocate(error))
    }

    fn read_and_build(&mut self, document: &Document, root: Root) -> Result<Program, SchemaError> {
        let options = self.options;
        let further = options.documents.iter().map(|(uri, text)| {
            Ok((&**uri, Document::parse(text).map_err(|error| error.within(uri))?))
        });
        let further = further.collect::<Result<Vec<_>, SchemaError>>()?;
        let mut dropped = HashMap::default();
        loop {
            let algebra = Algebra::new(self.patterns, &mut self.work, document.len() / 16);
            let mut reader = Reader::new(
                document.root(),
                &further,
                options,
                algebra,
                &mut dropped,
                self.notes_all,
            );
            let read = reader.read().map(|schema| root.narrow(schema, &mut reader.algebra));
            let (refusal, causes) = match read {
                Err(refusal) => {
                    let cause = reader.keyword_around(refusal.place);
                    (*refusal, Vec::from_iter(cause))
                }
                Ok(value) => match program::build(&mut reader.algebra, value, options) {
                    Ok(Some(program)) => {
                        self.notes.extend(reader.take_notes());
                        return Ok(program);
                    }
                    Ok(None) => (root.explain(reader.blame_emptiness()), Vec::new()),
                    Err((expr, fault @ Fault::Unwritable { .. })) => {
                        (reader.blame_missing(expr, fault), Vec::new())
                    }
                    Err((expr, fault)) => reader.blame(expr, fault),
                },
            };
            self.overruns += u32::from(reader.algebra.work.is_spent());
            let may_drop = !options.strict && self.overruns <= MAX_OVERRUNS;
            if !may_drop
                || causes.into_iter().filter(|&cause| reader.drop(cause, &refusal)).count() == 0
            {
                return Err(reader.error(refusal));
            }
            if self.work.is_spent() {
                self.work = Work::default();
            }
        }
    }
}
