//! A JSON reader that keeps what a schema needs and `serde_json::Value` loses: the order of keys,
//! the exact text of numbers, and the place of every value.
//!
//! Invariant: values lie in one array in the order of the text, each key just before its value, so
//! reading needs no recursion and a subtree is a range.

use crate::error::{ErrorKind, SchemaError};

/// The largest text that is read, in bytes.
pub const MAX_BYTES: usize = 16 << 20;
/// The deepest nesting of arrays and objects that is read.
pub const MAX_DEPTH: usize = 256;

/// A parsed text.
#[derive(Debug)]
pub struct Document<'t> {
    text: &'t str,
    /// The contents of the strings that hold an escape.
    decoded: String,
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    kind: Type,
    /// The byte range in the text.
    start: u32,
    end: u32,
    /// The index after the subtree.
    next: u32,
    parent: u32,
    /// A container's number of children, or where an escaped string lies in `decoded`.
    extent: (u32, u32),
    escaped: bool,
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "JSON's own names")]
pub enum Type {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// One value of a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct Json<'d> {
    document: &'d Document<'d>,
    index: u32,
}

impl<'t> Document<'t> {
    /// Reads one JSON value, after an optional byte-order mark.
    pub fn parse(text: &'t str) -> Result<Self, SchemaError> {
        if text.len() > MAX_BYTES {
            let message = format!("the text is {} bytes; the limit is {MAX_BYTES}", text.len());
            return Err(SchemaError::new(ErrorKind::Limit, "", message));
        }
        let nodes = Vec::with_capacity(text.len() / 12 + 4);
        let document = Document { text, decoded: String::new(), nodes };
        let at = if text.starts_with('\u{feff}') { 3 } else { 0 };
        let mut parser = Parser { document, at, open: NO_PARENT, depth: 0 };
        parser.run()?;
        Ok(parser.document)
    }

    /// The outermost value.
    pub fn root(&self) -> Json<'_> {
        self.at(0)
    }

    /// The value whose [`Json::index`] is `index`.
    pub fn at(&self, index: u32) -> Json<'_> {
        Json { document: self, index }
    }

    /// The number of values and keys.
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether `word` may be part of some string. False means that it is part of none.
    pub fn mentions(&self, word: &str) -> bool {
        self.text.contains(word) || self.decoded.contains(word)
    }
}

impl<'d> Json<'d> {
    #[inline]
    fn node(self) -> &'d Node {
        &self.document.nodes[self.index as usize]
    }

    /// A number that tells this value from the others of its document, rising with the text.
    pub fn index(self) -> u32 {
        self.index
    }

    pub(crate) fn document(self) -> &'d Document<'d> {
        self.document
    }

    /// Whether the value with this index is this one or lies inside it.
    pub(crate) fn contains(self, index: u32) -> bool {
        (self.index..self.node().next).contains(&index)
    }

    /// The value's type.
    #[inline]
    pub fn kind(self) -> Type {
        self.node().kind
    }

    /// The value as the text spells it.
    pub fn raw(self) -> &'d str {
        &self.document.text[self.node().start as usize..self.node().end as usize]
    }

    /// The value if it is a boolean.
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Type::Boolean).then(|| self.raw() == "true")
    }

    /// The decoded value if it is a string.
    #[inline]
    pub fn as_str(self) -> Option<&'d str> {
        (self.kind() == Type::String).then(|| self.content())
    }

    #[inline]
    fn content(self) -> &'d str {
        let node = self.node();
        if node.escaped {
            &self.document.decoded[node.extent.0 as usize..node.extent.1 as usize]
        } else {
            &self.document.text[node.start as usize + 1..node.end as usize - 1]
        }
    }

    /// The number of items or members; zero for anything else.
    pub fn count(self) -> usize {
        match self.kind() {
            Type::Array | Type::Object => self.node().extent.0 as usize,
            _ => 0,
        }
    }

    /// The values of a container of type `kind`, each of which follows `skip` keys.
    #[inline]
    fn children(self, kind: Type, skip: u32) -> impl ExactSizeIterator<Item = Json<'d>> + Clone {
        let count = if self.kind() == kind { self.node().extent.0 } else { 0 };
        let mut next = self.index + 1;
        (0..count).map(move |_| {
            let child = self.document.at(next + skip);
            next = child.node().next;
            child
        })
    }

    /// An array's items; nothing for anything else.
    pub fn items(self) -> impl ExactSizeIterator<Item = Json<'d>> + Clone {
        self.children(Type::Array, 0)
    }

    /// An object's members in the order of the text; nothing for anything else.
    #[inline]
    pub fn members(self) -> impl ExactSizeIterator<Item = (&'d str, Json<'d>)> + Clone {
        self.children(Type::Object, 1).map(|value| (value.key(), value))
    }

    /// The key of a value that is a member of an object.
    #[inline]
    pub fn key(self) -> &'d str {
        self.document.at(self.index - 1).content()
    }

    /// An object's member `key`.
    pub fn get(self, key: &str) -> Option<Json<'d>> {
        self.members().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub(crate) fn parent(self) -> Option<Json<'d>> {
        (self.node().parent != NO_PARENT).then(|| self.document.at(self.node().parent))
    }

    /// The JSON pointer from the root to this value.
    pub fn pointer(self) -> String {
        let mut steps = Vec::new();
        let mut value = self;
        while let Some(parent) = value.parent() {
            steps.push(match parent.kind() {
                Type::Object => value.key().replace('~', "~0").replace('/', "~1"),
                _ => parent.items().take_while(|item| item.index < value.index).count().to_string(),
            });
            value = parent;
        }
        steps.iter().rev().flat_map(|step| ["/", step]).collect()
    }

    /// An error that points at this value.
    pub fn error(self, kind: ErrorKind, message: impl Into<String>) -> SchemaError {
        SchemaError::new(kind, self.pointer(), message).at_offset(self.node().start as usize)
    }
}

const NO_PARENT: u32 = u32::MAX;

struct Parser<'t> {
    document: Document<'t>,
    at: usize,
    /// The innermost container that is still open.
    open: u32,
    depth: usize,
}

impl Parser<'_> {
    fn run(&mut self) -> Result<(), SchemaError> {
        loop {
            let mut first = self.value()?;
            loop {
                let Some(container) = self.document.nodes.get(self.open as usize) else {
                    return match self.peek() {
                        None => Ok(()),
                        Some(_) => Err(self.expected("the end of the text")),
                    };
                };
                let is_object = container.kind == Type::Object;
                let (closer, wanted) =
                    if is_object { (b'}', "`,` or `}`") } else { (b']', "`,` or `]`") };
                if self.eat(closer) {
                    self.close();
                    first = false;
                    continue;
                }
                if !first && !self.eat(b',') {
                    return Err(self.expected(wanted));
                }
                self.document.nodes[self.open as usize].extent.0 += 1;
                if is_object {
                    self.key()?;
                }
                break;
            }
        }
    }

    fn key(&mut self) -> Result<(), SchemaError> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        self.string()?;
        if self.eat(b':') { Ok(()) } else { Err(self.expected("`:`")) }
    }

    /// Reads a scalar or an opening bracket, and says whether it was the bracket.
    fn value(&mut self) -> Result<bool, SchemaError> {
        match self.peek() {
            Some(b'"') => self.string()?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            Some(b'n') => self.word("null", Type::Null)?,
            Some(b't') => self.word("true", Type::Boolean)?,
            Some(b'f') => self.word("false", Type::Boolean)?,
            Some(bracket @ (b'[' | b'{')) => {
                if self.depth == MAX_DEPTH {
                    let message = format!("nested more than {MAX_DEPTH} levels deep; use `$ref`");
                    return Err(self.fault(ErrorKind::Limit, message));
                }
                self.push(if bracket == b'[' { Type::Array } else { Type::Object }, self.at + 1);
                self.open = self.document.nodes.len() as u32 - 1;
                self.depth += 1;
                return Ok(true);
            }
            _ => return Err(self.expected("a value")),
        }
        Ok(false)
    }

    #[inline]
    fn push(&mut self, kind: Type, end: usize) -> &mut Node {
        let nodes = &mut self.document.nodes;
        let (start, next, parent) = (self.at as u32, nodes.len() as u32 + 1, self.open);
        self.at = end;
        let end = end as u32;
        nodes.push_mut(Node { kind, start, end, next, parent, extent: (0, 0), escaped: false })
    }

    fn close(&mut self) {
        let next = self.document.nodes.len() as u32;
        let container = &mut self.document.nodes[self.open as usize];
        (container.next, container.end) = (next, self.at as u32);
        self.open = container.parent;
        self.depth -= 1;
    }

    fn word(&mut self, word: &str, kind: Type) -> Result<(), SchemaError> {
        if !self.document.text[self.at..].starts_with(word) {
            return Err(self.expected("a value"));
        }
        self.push(kind, self.at + word.len());
        Ok(())
    }

    fn number(&mut self) -> Result<(), SchemaError> {
        let rest = &self.document.text[self.at..];
        let len = rest.bytes().take_while(|b| b.is_ascii_digit() || b"+-.eE".contains(b)).count();
        if serde_json::from_str::<serde::de::IgnoredAny>(&rest[..len]).is_err() {
            return Err(self.expected("a JSON number"));
        }
        self.push(Type::Number, self.at + len);
        Ok(())
    }

    #[inline]
    fn string(&mut self) -> Result<(), SchemaError> {
        let text = self.document.text;
        let (mut end, mut escaped) = (self.at + 1, false);
        loop {
            end = skip_plain(text.as_bytes(), end);
            match text.as_bytes().get(end) {
                Some(b'"') => break,
                Some(b'\\') => (end, escaped) = (end + 2, true),
                _ => return Err(self.fault(ErrorKind::Syntax, UNCLOSED.into())),
            }
        }
        let from = self.document.decoded.len() as u32;
        if escaped {
            let Ok(content) = serde_json::from_str::<String>(&text[self.at..=end]) else {
                return Err(self.fault(ErrorKind::Syntax, BAD_ESCAPE.into()));
            };
            self.document.decoded.push_str(&content);
        }
        let to = self.document.decoded.len() as u32;
        let node = self.push(Type::String, end + 1);
        (node.extent, node.escaped) = ((from, to), escaped);
        Ok(())
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.document.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    fn expected(&self, wanted: &str) -> SchemaError {
        let found = match self.document.text[self.at..].chars().next() {
            Some(c) => format!("{c:?}"),
            None => "the end of the text".into(),
        };
        self.fault(ErrorKind::Syntax, format!("not JSON: expected {wanted}, found {found}"))
    }

    #[cold]
    fn fault(&self, kind: ErrorKind, message: String) -> SchemaError {
        // An open container's `next` is not set yet, but only earlier siblings are walked.
        let pointer = match self.open {
            NO_PARENT => String::new(),
            open => self.document.at(open).pointer(),
        };
        let before = &self.document.text[..self.at];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        SchemaError::new(kind, pointer, format!("{message} (line {line}, column {column})"))
            .at_offset(self.at)
    }
}

const UNCLOSED: &str = "not JSON: this string is not closed, or holds a raw control character";
const BAD_ESCAPE: &str = "not JSON: this string holds an unknown escape or half a surrogate pair";

/// The index of the first quote, backslash or control byte from `at` on, eight bytes at a time.
#[inline]
fn skip_plain(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let stops =
            below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if stops != 0 {
            return at + stops.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while bytes.get(at).is_some_and(|&byte| byte >= 0x20 && byte != b'"' && byte != b'\\') {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_order_digits_and_places() {
        let document =
            Document::parse("\u{feff}{\"b\": [1.50, {\"x/y\": \"\\u00e9\"}],\r\n\"a\": {}}")
                .unwrap();
        let keys: Vec<_> = document.root().members().map(|(key, _)| key).collect();
        assert_eq!(keys, ["b", "a"]);
        let items: Vec<_> = document.root().get("b").unwrap().items().collect();
        assert_eq!(items[0].raw(), "1.50");
        let inner = items[1].get("x/y").unwrap();
        assert_eq!((inner.as_str(), inner.pointer().as_str()), (Some("é"), "/b/1/x~1y"));
    }

    #[test]
    fn agrees_with_serde_json_on_mutated_texts() {
        let sample =
            r#"{"a": [1, -2.5e3, true, null, "x\n\u00e9 and more"], "b": {"c": [[], {}]}}"#;
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut chars: Vec<char> = sample.chars().collect();
            let at = rng.usize(..chars.len());
            match rng.u8(..3) {
                0 => drop(chars.remove(at)),
                1 => chars.truncate(at),
                _ => chars
                    .insert(at, rng.choice(['"', '\\', ',', ']', '}', '0', '\n', 'é']).unwrap()),
            }
            let text = String::from_iter(chars);
            let valid = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
            assert_eq!(Document::parse(&text).is_ok(), valid, "{text}");
        }
    }

    #[test]
    fn refuses_deep_nesting() {
        let error = Document::parse(&"[".repeat(100_000)).unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, Some(MAX_DEPTH)));
    }
}
