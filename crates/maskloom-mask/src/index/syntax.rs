//! Tokens sorted by what they do to JSON's syntax, for one style of white space.
//!
//! Whether a token's white space is allowed depends on no schema, so it is settled here and left
//! out. `,` and `, ` and `,\n` then take one path, which the machine judges once for all of them.

use maskloom_schema::machine::{ByteSet, Events, Gap};
use maskloom_schema::{Span, Whitespace};

use super::content::{Content, Scan};
use super::digits::Digits;
use super::trie::{Forest, NodeId};
use crate::row;
use crate::vocabulary::Vocabulary;

/// A sequence of bytes outside strings, in which a space stands for a gap that ends a token or a
/// scalar.
#[derive(Clone, Copy, Default)]
pub(crate) struct Path {
    /// The last byte, and its kinds.
    pub(crate) byte: u8,
    pub(crate) events: Events,
    /// The kinds of the children's bytes.
    pub(crate) next: Events,
    /// After an opening quote: an index into `lexicons`, unless no token goes on or this path is
    /// under [`Lexicon::later`].
    pub(crate) lexicon: Option<u16>,
    pub(crate) children: Span,
    /// In `tokens`: those that end here.
    pub(crate) own: Span,
    /// In `others`: those that go on, as JSON or not.
    pub(crate) beyond: Span,
}

impl Path {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.own.is_empty() && self.beyond.is_empty()
    }
}

/// The rests of some tokens, from between two characters of a string.
#[derive(Default)]
pub(crate) struct Lexicon {
    /// In `tokens`: those that stay inside, the ones in the shortest spelling first. Their tags are
    /// their characters. The whole vocabulary has those in the shortest spelling as rows of
    /// [`Content`].
    pub(crate) stays: Span,
    pub(crate) stays_shortest: Span,
    /// The same as a trie.
    pub(crate) trie: NodeId,
    /// The most characters of any token before it ends or closes the string.
    pub(crate) longest: u32,
    /// In `others`: those that close the string.
    pub(crate) closers: Span,
    /// What follows the quote, for the tokens that close the string at once.
    pub(crate) at_once: Path,
    /// The same for those that first add to it. Their tags index `closings`.
    pub(crate) later: Path,
    /// The two together, unless the tokens have passed so many strings that this would multiply
    /// paths.
    pub(crate) any: Option<Path>,
    pub(crate) closings: Vec<Closing>,
    /// The last bytes of their contents.
    pub(crate) closing_ends: ByteSet,
    /// The contents of those, to their index.
    pub(crate) closing_trie: NodeId,
    /// The most characters of those.
    pub(crate) longest_closing: u32,
    pub(crate) closings_are_shortest: bool,
}

/// The tokens that add the same content to a string and close it.
pub(crate) struct Closing {
    pub(crate) chars: u32,
    pub(crate) is_shortest: bool,
    /// In `others`.
    pub(crate) tokens: Span,
}

/// All tokens, from one kind of place outside strings.
#[derive(Default)]
pub(crate) struct Start {
    pub(crate) root: Path,
    /// The tokens that are just digits, which no path holds.
    pub(crate) digits: Digits,
}

#[derive(Default)]
pub(crate) struct Syntax {
    pub(crate) paths: Vec<Path>,
    pub(crate) tokens: Vec<u32>,
    /// A tag for each of `tokens`.
    pub(crate) tags: Vec<u32>,
    pub(crate) others: Vec<u32>,
    /// The first is the whole vocabulary.
    pub(crate) lexicons: Vec<Lexicon>,
    pub(crate) forest: Forest,
    fresh: Start,
    indent: Start,
    owed: Start,
    closed: Start,
    pub(crate) scalar: Start,
    /// The tokens that start with two or more spaces or tabs, which `indent` leaves out, with that
    /// number. Sorted. The first list holds those that are nothing else.
    pub(crate) indents: [Vec<(u8, u32)>; 2],
}

/// The rest of a token outside strings.
#[derive(Clone, Copy)]
struct Rest<'v> {
    token: u32,
    tag: u32,
    bytes: &'v [u8],
    gap: Gap,
    is_in_scalar: bool,
}

impl Rest<'_> {
    /// The next byte of its path and what is left then, unless that is not JSON. It is not empty.
    fn split(self, whitespace: Whitespace) -> Option<(u8, Self)> {
        let blanks = self.bytes.iter().take_while(|&&byte| Gap::holds(byte)).count();
        let gap = self.bytes[..blanks].iter().try_fold(self.gap, |gap, &byte| gap.push(byte))?;
        match self.bytes[blanks..] {
            [byte, ref bytes @ ..] if blanks == 0 || !self.is_in_scalar => {
                let rest = Self {
                    bytes,
                    gap: Gap::after(byte, whitespace),
                    is_in_scalar: !b"\"[]{},:".contains(&byte),
                    ..self
                };
                (gap != Gap::Owed && Events::of(byte) != Events::default()).then_some((byte, rest))
            }
            ref bytes => Some((b' ', Self { bytes, gap, is_in_scalar: false, ..self })),
        }
    }
}

impl Syntax {
    pub(crate) fn new(vocabulary: &Vocabulary, content: &Content, whitespace: Whitespace) -> Self {
        let mut builder = Builder { syntax: Self::default(), whitespace, strings: 0 };
        let is_in_no_row = |&(token, _): &(u32, &[u8])| !row::has(content.at_most(u32::MAX), token);
        builder.lexicon(super::texts(vocabulary).filter(is_in_no_row).collect());
        builder.syntax.lexicons[0].longest = content.longest();
        let outside: Vec<_> =
            super::texts(vocabulary).filter(|(_, bytes)| may_be_syntax(bytes)).collect();
        let lead = |bytes: &[u8]| bytes.iter().take_while(|byte| b" \t".contains(byte)).count();
        builder.syntax.closed = builder.start(&outside, Gap::Closed, false);
        builder.syntax.scalar = builder.start(&outside, Gap::after(b'0', whitespace), true);
        match whitespace {
            Whitespace::Compact => {}
            Whitespace::Spaced => builder.syntax.owed = builder.start(&outside, Gap::Owed, false),
            Whitespace::Flexible => {
                builder.syntax.fresh = builder.start(&outside, Gap::Fresh, false);
                let (short, long): (Vec<_>, Vec<_>) =
                    outside.iter().partition(|(_, bytes)| lead(bytes) < 2);
                builder.syntax.indent = builder.start(&short, Gap::Indent(Gap::MAX_INDENT), false);
                for (token, bytes) in
                    long.into_iter().filter(|(_, bytes)| lead(bytes) <= Gap::MAX_INDENT.into())
                {
                    if bytes.get(lead(bytes)).is_none_or(|&next| !Gap::holds(next)) {
                        builder.syntax.indents[usize::from(lead(bytes) < bytes.len())]
                            .push((lead(bytes) as u8, token));
                    }
                }
                builder.syntax.indents.iter_mut().for_each(|list| list.sort_unstable());
            }
        }
        builder.syntax
    }

    #[inline]
    pub(crate) fn start(&self, gap: Gap) -> &Start {
        match gap {
            Gap::Fresh => &self.fresh,
            Gap::Indent(_) => &self.indent,
            Gap::Owed => &self.owed,
            Gap::Closed => &self.closed,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let starts = [&self.fresh, &self.indent, &self.owed, &self.closed, &self.scalar];
        self.paths.capacity() * size_of::<Path>()
            + (self.tokens.capacity() + self.tags.capacity() + self.others.capacity()) * 4
            + self
                .lexicons
                .iter()
                .map(|lexicon| size_of::<Lexicon>() + lexicon.closings.len() * size_of::<Closing>())
                .sum::<usize>()
            + self.forest.heap_bytes()
            + starts.iter().map(|start| start.digits.heap_bytes()).sum::<usize>()
    }
}

/// False for most of the tokens that cannot come outside a string, and for none that can.
fn may_be_syntax(bytes: &[u8]) -> bool {
    let text = bytes.trim_ascii_start();
    let word = &text[..text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
    let is_part = |whole: &[u8]| whole.windows(word.len()).any(|part| part == word);
    match text.first() {
        None => true,
        Some(&first) if word.is_empty() || word == b"E" => Events::of(first) != Events::default(),
        Some(_) => [&b"true"[..], b"false", b"null"].into_iter().any(is_part),
    }
}

struct Builder {
    syntax: Syntax,
    whitespace: Whitespace,
    /// The strings that the tokens in hand have entered.
    strings: u32,
}

impl Builder {
    fn start(&mut self, tokens: &[(u32, &[u8])], gap: Gap, is_in_scalar: bool) -> Start {
        let (mut rests, mut digits) = (Vec::new(), Vec::new());
        for &(token, bytes) in tokens {
            let rest = Rest { token, tag: 0, bytes, gap, is_in_scalar };
            match rest.split(self.whitespace) {
                Some((b'0'..=b'9', after))
                    if after.bytes.len() < 3 && after.bytes.iter().all(u8::is_ascii_digit) =>
                {
                    digits.push((&bytes[bytes.len() - after.bytes.len() - 1..], token));
                }
                Some(_) => rests.push(rest),
                None => {}
            }
        }
        Start { root: self.path(0, rests, true), digits: Digits::new(&digits) }
    }

    fn add_tokens(&mut self, tagged: impl Iterator<Item = (u32, u32)> + Clone) -> Span {
        self.syntax.tags.extend(tagged.clone().map(|(_, tag)| tag));
        Span::append(&mut self.syntax.tokens, tagged.map(|(token, _)| token))
    }

    /// The path that ends with `byte`, after which these rests are left. Zero stands for a closing
    /// quote.
    fn path(&mut self, byte: u8, rests: Vec<Rest>, enters_strings: bool) -> Path {
        let (ended, going): (Vec<Rest>, Vec<Rest>) =
            rests.into_iter().partition(|rest| rest.bytes.is_empty());
        let mut path = Path {
            byte,
            events: Events::of(byte),
            own: self.add_tokens(ended.iter().map(|rest| (rest.token, rest.tag))),
            beyond: Span::append(&mut self.syntax.others, going.iter().map(|rest| rest.token)),
            ..Path::default()
        };
        if byte == b'"' {
            if enters_strings
                && !going.is_empty()
                && let Ok(index) = self.syntax.lexicons.len().try_into()
            {
                path.lexicon = Some(index);
                self.lexicon(going.iter().map(|rest| (rest.token, rest.bytes)).collect());
            }
            return path;
        }
        let mut steps: Vec<_> =
            going.iter().filter_map(|rest| rest.split(self.whitespace)).collect();
        steps.sort_by_key(|&(byte, _)| byte);
        let branches: Vec<_> = steps.chunk_by(|a, b| a.0 == b.0).collect();
        path.children =
            Span::append(&mut self.syntax.paths, branches.iter().map(|_| Path::default()));
        for (index, branch) in path.children.range().zip(branches) {
            path.next = path.next | Events::of(branch[0].0);
            self.syntax.paths[index] = self.path(
                branch[0].0,
                branch.iter().map(|&(_, rest)| rest).collect(),
                enters_strings,
            );
        }
        path
    }

    /// Appends the lexicon of these rests of tokens.
    fn lexicon(&mut self, rests: Vec<(u32, &[u8])>) {
        self.strings += 1;
        let index = self.syntax.lexicons.len();
        self.syntax.lexicons.push(Lexicon::default());
        let scanned =
            rests.into_iter().filter_map(|(token, bytes)| Some((token, bytes, Scan::of(bytes)?)));
        let (mut stays, mut closers): (Vec<_>, Vec<_>) =
            scanned.partition(|(.., scan)| scan.close.is_none());
        let mut lexicon = Lexicon {
            longest: stays.iter().map(|(.., scan)| scan.chars.into()).max().unwrap_or(0),
            ..Lexicon::default()
        };
        stays.sort_by_key(|(.., scan)| !scan.is_shortest);
        lexicon.stays =
            self.add_tokens(stays.iter().map(|&(token, _, scan)| (token, scan.chars.into())));
        let shortest = stays.iter().filter(|(.., scan)| scan.is_shortest).count() as u32;
        lexicon.stays_shortest = Span { end: lexicon.stays.start + shortest, ..lexicon.stays };
        lexicon.trie =
            self.syntax.forest.add(stays.iter().map(|&(token, bytes, _)| (bytes, token)).collect());
        fn content<'v>(&(_, bytes, scan): &(u32, &'v [u8], Scan)) -> &'v [u8] {
            &bytes[..scan.close.unwrap_or(0)]
        }
        closers.sort_by_key(content);
        lexicon.closers =
            Span::append(&mut self.syntax.others, closers.iter().map(|&(token, ..)| token));
        let (mut at_once, mut later, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        let mut start = lexicon.closers.start as usize;
        for group in closers.chunk_by(|a, b| content(a) == content(b)) {
            let (text, scan, tag) = (content(&group[0]), group[0].2, lexicon.closings.len() as u32);
            let gap = Gap::after(b'"', self.whitespace);
            let rests = group.iter().map(|&(token, bytes, _)| Rest {
                token,
                tag,
                bytes: &bytes[text.len() + 1..],
                gap,
                is_in_scalar: false,
            });
            let tokens = Span::new(start, start + group.len());
            start += group.len();
            if text.is_empty() {
                at_once.extend(rests);
                continue;
            }
            later.extend(rests);
            contents.push((text, tag));
            lexicon.closing_ends.extend(text.last().copied());

            lexicon.closings.push(Closing {
                chars: scan.chars.into(),
                is_shortest: scan.is_shortest,
                tokens,
            });
            lexicon.longest_closing = lexicon.longest_closing.max(scan.chars.into());
        }
        lexicon.closings_are_shortest = lexicon.closings.iter().all(|closing| closing.is_shortest);
        lexicon.closing_trie = self.syntax.forest.add(contents);
        lexicon.any =
            (self.strings <= 2).then(|| self.path(0, [&at_once[..], &later].concat(), true));
        lexicon.later = self.path(0, later, false);
        lexicon.at_once = self.path(0, at_once, true);
        self.syntax.lexicons[index] = lexicon;
        self.strings -= 1;
    }
}
