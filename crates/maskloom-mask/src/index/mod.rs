//! All the work that depends on the vocabulary alone, done once.

pub(crate) mod content;
pub(crate) mod digits;
pub(crate) mod markers;
pub(crate) mod symbols;
pub(crate) mod syntax;
pub(crate) mod trie;

use std::sync::OnceLock;

use maskloom_schema::Whitespace;
use maskloom_schema::machine::Spelling;

use crate::budget::Survey;
use crate::cache::{Cache, Entry, Key};
use crate::row;
use crate::vocabulary::Vocabulary;
use content::Content;
use symbols::SymbolIndex;
use syntax::Syntax;
use trie::{Forest, NodeId};

/// A vocabulary, prepared for making masks. Any number of threads may share it.
pub struct Index {
    vocabulary: Vocabulary,
    /// Holds the tries below.
    pub(crate) forest: Forest,
    /// All text tokens, and those of them that hold a NUL.
    pub(crate) all: NodeId,
    pub(crate) with_nul: NodeId,
    /// Those that stay inside a string and hold a backslash.
    pub(crate) escaped: NodeId,
    /// The names of the special tokens.
    special: NodeId,
    pub(crate) text_row: Box<[u32]>,
    /// The tokens inside a JSON string, and inside bare text.
    pub(crate) content: Content,
    bare_content: Content,
    pub(crate) symbols: SymbolIndex,
    /// By style of white space.
    syntax: [OnceLock<Syntax>; 3],
    /// The most bytes in a token.
    pub(crate) longest: usize,
    pub(crate) survey: Survey,
    pub(crate) cache: Cache,
}

/// The text tokens and their bytes.
pub(crate) fn texts(vocabulary: &Vocabulary) -> impl Iterator<Item = (u32, &[u8])> + Clone {
    (0..vocabulary.len() as u32).filter_map(|token| Some((token, vocabulary.text(token)?)))
}

impl Index {
    /// Prepares `vocabulary`. The masks that it caches later take at most `cache_bytes`.
    pub fn new(vocabulary: Vocabulary, cache_bytes: usize) -> Self {
        let (content, mut forest) = (Content::new(&vocabulary, Spelling::Any), Forest::default());
        let entries = texts(&vocabulary).map(|(token, bytes)| (bytes, token));
        let holding = |byte: u8| entries.clone().filter(move |(bytes, _)| bytes.contains(&byte));
        let stays_inside = |&(_, token): &(_, u32)| row::has(content.at_most(u32::MAX), token);
        let special = vocabulary.special_tokens();
        let index = Self {
            all: forest.add(entries.clone().collect()),
            with_nul: forest.add(holding(0).collect()),
            escaped: forest.add(holding(b'\\').filter(stays_inside).collect()),
            special: forest.add(special.map(|(token, name)| (name.as_bytes(), token)).collect()),
            forest,
            text_row: row::from_tokens(
                vocabulary.mask_words(),
                entries.clone().map(|(_, token)| token),
            ),
            content,
            bare_content: Content::new(&vocabulary, Spelling::Raw),
            symbols: SymbolIndex::new(&vocabulary),
            syntax: Default::default(),
            longest: entries.clone().map(|(bytes, _)| bytes.len()).max().unwrap_or(0),
            survey: Survey::new(&vocabulary),
            cache: Cache::new(cache_bytes),
            vocabulary: vocabulary.clone(),
        };
        index.prepare(Whitespace::default());
        index
    }

    /// The vocabulary.
    #[inline]
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Does the work for a style of white space, which otherwise the first mask in that style does.
    pub fn prepare(&self, whitespace: Whitespace) {
        self.syntax(whitespace);
    }

    #[inline]
    pub(crate) fn syntax(&self, whitespace: Whitespace) -> &Syntax {
        self.syntax[whitespace as usize]
            .get_or_init(|| Syntax::new(&self.vocabulary, &self.content, whitespace))
    }

    #[inline]
    pub(crate) fn content_in(&self, spelling: Spelling) -> &Content {
        if spelling == Spelling::Raw { &self.bare_content } else { &self.content }
    }

    /// The bytes of a text token.
    #[inline]
    pub(crate) fn text(&self, token: u32) -> &[u8] {
        self.vocabulary.text(token).unwrap_or_default()
    }

    /// The model's own tokens for `text` after the token `before`, which can decide where words
    /// split.
    pub fn encode_after(&self, before: Option<u32>, text: &str) -> Option<Vec<u32>> {
        let encode = || {
            let context =
                before.and_then(|token| std::str::from_utf8(self.vocabulary.text(token)?).ok());
            match context.and_then(|context| self.vocabulary.encode(&[context, text].concat())) {
                Some(tokens) if tokens.first() == before.as_ref() => Some(tokens[1..].to_vec()),
                _ => self.vocabulary.encode(text),
            }
        };
        let make = || Entry { tokens: encode().unwrap_or_default().into(), ..Entry::default() };
        let entry = self.cache.get(Key::Encoded(before, text.into()), make);
        (text.is_empty() || !entry.tokens.is_empty()).then(|| entry.tokens.to_vec())
    }

    /// The memory that it takes, without the cache.
    pub fn heap_bytes(&self) -> usize {
        let syntax = self.syntax.iter().filter_map(OnceLock::get).map(Syntax::heap_bytes);
        self.forest.heap_bytes()
            + self.text_row.len() * 4
            + self.content.heap_bytes()
            + self.survey.heap_bytes()
            + self.bare_content.heap_bytes()
            + self.symbols.heap_bytes()
            + syntax.sum::<usize>()
    }

    /// The memory that the cache takes now.
    pub fn cache_bytes(&self) -> usize {
        self.cache.bytes()
    }
}
