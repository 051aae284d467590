//! Compilers and the grammars that they make.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use maskloom::{Format, SchemaError};

use crate::error::{Error, attempt, query};
use crate::options::{self, Options};
use crate::raw::{self, create, given};
use crate::vocabulary::Vocabulary;

/// Turns schemas into grammars. Make one for a model.
pub struct Compiler(maskloom::Compiler);

/// A compiled schema, which any number of sequences may share.
pub struct Grammar {
    pub(crate) inner: maskloom::Grammar,
    notes: Vec<CString>,
}

fn compile(
    compiler: Option<&Compiler>,
    out: Option<&mut MaybeUninit<Box<Grammar>>>,
    compile: impl FnOnce(&maskloom::Compiler) -> Result<maskloom::Grammar, SchemaError>,
) -> Result<(), Error> {
    create(out, || {
        let inner = compile(&given("compiler", compiler)?.0)?;
        let notes = inner.notes().iter().map(|note| raw::c_string(&note.to_string())).collect();
        Ok(Grammar { inner, notes })
    })
}

/// Indexes a vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_compiler_new(
    vocabulary: Option<&Vocabulary>,
    out: Option<&mut MaybeUninit<Box<Compiler>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        let vocabulary = given("vocabulary", vocabulary)?.0.clone();
        create(out, || Ok(Compiler(maskloom::Compiler::new(vocabulary))))
    })
}

/// Indexes a vocabulary, and bounds all of the compiler's caches by `bytes`.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_compiler_with_cache_limit(
    vocabulary: Option<&Vocabulary>,
    bytes: usize,
    out: Option<&mut MaybeUninit<Box<Compiler>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        let vocabulary = given("vocabulary", vocabulary)?.0.clone();
        create(out, || Ok(Compiler(maskloom::Compiler::with_cache_limit(vocabulary, bytes))))
    })
}

/// Compiles a JSON Schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_compiler_json_schema(
    compiler: Option<&Compiler>,
    schema: *const c_char,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<Box<Grammar>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (schema, options) = unsafe { (raw::text("schema", schema)?, options::read(options)?) };
        compile(compiler, out, |compiler| compiler.json_schema_with(schema, &options))
    })
}

/// Compiles the grammar of any JSON object.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_compiler_json_object(
    compiler: Option<&Compiler>,
    out: Option<&mut MaybeUninit<Box<Grammar>>>,
) -> Option<Box<Error>> {
    attempt(|| compile(compiler, out, |compiler| Ok(compiler.json_object())))
}

/// Compiles an ECMA-262 pattern that the whole output must match.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_compiler_regex(
    compiler: Option<&Compiler>,
    pattern: *const c_char,
    out: Option<&mut MaybeUninit<Box<Grammar>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let pattern = unsafe { raw::text("pattern", pattern) }?;
        compile(compiler, out, |compiler| compiler.regex(pattern))
    })
}

/// Compiles a choice of exactly one of the strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_compiler_choice(
    compiler: Option<&Compiler>,
    strings: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<Box<Grammar>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let strings = unsafe {
            let strings = raw::list("strings", strings, count)?.iter();
            strings.map(|&string| raw::text("strings", string)).collect::<Result<Vec<_>, _>>()?
        };
        compile(compiler, out, |compiler| compiler.choice(&strings))
    })
}

/// Compiles free text, then `end_marker`, then a document of the schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_compiler_reasoning(
    compiler: Option<&Compiler>,
    end_marker: *const c_char,
    schema: *const c_char,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<Box<Grammar>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (end_marker, schema, options) = unsafe {
            let end_marker = raw::text("end_marker", end_marker)?;
            (end_marker, raw::text("schema", schema)?, options::read(options)?)
        };
        let format = maskloom::reasoning(end_marker, Format::Schema(schema.to_owned()));
        compile(compiler, out, |compiler| compiler.format(&format, &options))
    })
}

/// Compiles a structural tag, the JSON that describes tool calls and other mixed outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_compiler_structural_tag(
    compiler: Option<&Compiler>,
    tag: *const c_char,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<Box<Grammar>>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (tag, options) = unsafe { (raw::text("tag", tag)?, options::read(options)?) };
        let format = maskloom::structural_tag(tag)?;
        compile(compiler, out, |compiler| compiler.format(&format, &options))
    })
}

/// Frees a compiler.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_compiler_free(compiler: Option<Box<Compiler>>) {
    query(compiler, drop)
}

/// A note on something that `lenient` or `subset_reading` dropped, or NULL past the last one.
/// It lives as long as the grammar.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_grammar_note(grammar: Option<&Grammar>, index: usize) -> *const c_char {
    grammar.and_then(|grammar| grammar.notes.get(index)).map_or(ptr::null(), |note| note.as_ptr())
}

/// The number of 32-bit words in one mask.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_grammar_mask_words(grammar: Option<&Grammar>) -> usize {
    query(grammar, |grammar| grammar.inner.vocabulary().mask_words())
}

/// Computes the grammar's costly masks now, so that no step has to. Any thread may call it.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_grammar_warm(grammar: Option<&Grammar>) {
    query(grammar, |grammar| grammar.inner.warm())
}

/// Frees a grammar.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_grammar_free(grammar: Option<Box<Grammar>>) {
    query(grammar, drop)
}
