//! The standard formats, written as patterns.
//!
//! Invariant: every text of a format's `inner` language is valid, and every valid text is in its
//! `outer` one. `docs/strings.md` lists what lies between them.

use std::sync::{Arc, OnceLock};

use super::graph::{self, Extent};
use super::{Language, PatternError, syntax};
use crate::work::Work;

/// What a standard format allows.
#[derive(Debug)]
pub struct Format {
    /// Only valid texts, given that they keep to `max_len`.
    pub inner: Arc<Language>,
    /// All valid texts. The same `Arc` as `inner` if the format is exact.
    pub outer: Arc<Language>,
    /// The most characters in a text of `inner`, where its automaton does not count them.
    pub max_len: Option<u32>,
}

type Definition = (&'static str, fn() -> Format);

const DEFINITIONS: [Definition; 19] = [
    ("date-time", || between(&date_time(&time()), &date_time(&loose_time()), None)),
    ("date", || exact(&date())),
    ("time", || between(&time(), &loose_time(), None)),
    ("duration", || exact(&duration())),
    ("email", || between(&email(), &loose_email(""), Some(254))),
    ("idn-email", || between(&idn_email(), &loose_email(NON_ASCII), Some(254))),
    ("hostname", || between(&hostname(), &loose_hostname(), Some(253))),
    ("idn-hostname", || between(&idn_hostname(), &loose_idn_hostname(), Some(253))),
    ("ipv4", || exact(&ipv4())),
    ("ipv6", || exact(&ipv6())),
    ("uri", || exact(&uri("", "", false))),
    ("uri-reference", || exact(&uri("", "", true))),
    ("iri", || exact(&uri(UCS, PRIVATE, false))),
    ("iri-reference", || exact(&uri(UCS, PRIVATE, true))),
    ("uri-template", || between(&template(&[UCS, PRIVATE].concat()), &template(NON_ASCII), None)),
    ("uuid", || exact(&format!("{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}"))),
    ("json-pointer", || exact(POINTER)),
    ("relative-json-pointer", || exact(&format!(r"(0|[1-9]\d*)(#|{POINTER})"))),
    ("regex", || between(&regex(), LOOSE_REGEX, None)),
];

/// The standard format of this name, built on first use.
pub fn format(name: &str) -> Option<&'static Format> {
    static BUILT: [OnceLock<Format>; DEFINITIONS.len()] = [const { OnceLock::new() }; _];
    let index = DEFINITIONS.iter().position(|definition| definition.0 == name)?;
    Some(BUILT[index].get_or_init(DEFINITIONS[index].1))
}

fn exact(source: &str) -> Format {
    let inner = build(source);
    Format { outer: inner.clone(), inner, max_len: None }
}

fn between(inner: &str, outer: &str, max_len: Option<u32>) -> Format {
    Format { inner: build(inner), outer: build(outer), max_len }
}

fn build(source: &str) -> Arc<Language> {
    let build = |work: &mut Work| -> Result<Language, PatternError> {
        let (alphabet, automaton) =
            graph::compile(&syntax::parse(source, work)?, Extent::Whole, work)?;
        Ok(Language::minimal(&alphabet, automaton.trimmed().determinised(work)?))
    };
    Arc::new(build(&mut Work::default()).expect("the patterns of the formats are valid and small"))
}

const HEX: &str = "[0-9A-Fa-f]";
const NON_ASCII: &str = r"\x80-\u{10FFFF}";
const POINTER: &str = "(/([^/~]|~[01])*)*";

// Dates and times: RFC 3339.

const HOUR_MINUTE: &str = r"([01]\d|2[0-3]):[0-5]\d";

fn date() -> String {
    let day = r"(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31";
    let fourth = "(0[48]|[2468][048]|[13579][26])";
    format!(r"(\d{{4}}-({day})|(\d\d{fourth}|({fourth}|00)00)-02-29)")
}

fn time_with_seconds(seconds: &str) -> String {
    format!(r"{HOUR_MINUTE}:{seconds}(\.\d+)?([Zz]|[+-]{HOUR_MINUTE})")
}

/// A leap second falls at 23:59 UTC. Tracking that through every offset would take 1,440 copies.
fn time() -> String {
    format!(r"({}|23:59:60(\.\d+)?([Zz]|[+-]00:00))", time_with_seconds(r"[0-5]\d"))
}

fn loose_time() -> String {
    time_with_seconds(r"([0-5]\d|60)")
}

fn date_time(time: &str) -> String {
    format!("{}[Tt]{time}", date())
}

fn duration() -> String {
    let time = r"T\d+(H(\d+M(\d+S)?)?|M(\d+S)?|S)";
    format!(r"P(\d+(Y(\d+M(\d+D)?)?|M(\d+D)?|D)({time})?|{time}|\d+W)")
}

// Hosts: RFC 1123, RFC 5890 and RFC 3986.

const ALPHANUMERIC: &str = "0-9A-Za-z";
/// Small Latin, Greek and Cyrillic letters. Punycode spends at most five bytes on each.
const LETTERS: &str = r"\xDF-\xF6\xF8-\xFF\u03AC-\u03CE\u0430-\u045F";
/// Kana, Han and Hangul. Punycode spends at most seven bytes on each.
const SYLLABLES: &str = r"\u3041-\u3096\u30A1-\u30FA\u4E00-\u9FA5\uAC00-\uD7A3";

/// Up to `max` characters and hyphens. Hyphens in both the third and fourth place announce an
/// encoding, which no automaton of a sane size can check.
fn label(characters: &str, max: usize) -> String {
    let (end, inside) = (format!("[{characters}]"), format!("[{characters}-]"));
    let tail = format!("{inside}{{0,{}}}{end}", max - 5);
    format!("{end}({end}|{inside}({end}({end}|{inside}{tail})?|-{end}({tail})?))?")
}

/// One or more of `part`, with dots between.
fn dotted(part: &str) -> String {
    format!(r"({part})(\.({part}))*")
}

fn hostname() -> String {
    dotted(&label(ALPHANUMERIC, 63))
}

fn loose_hostname() -> String {
    dotted(&format!("[{ALPHANUMERIC}]([{ALPHANUMERIC}-]{{0,61}}[{ALPHANUMERIC}])?"))
}

/// The limits of 63 and 253 bytes apply to the encoded name, so these counts keep well within them.
fn idn_hostname() -> String {
    let alphabetic = label(&[ALPHANUMERIC, LETTERS].concat(), 11);
    let label = format!("({alphabetic}|[{SYLLABLES}]{{1,8}})");
    format!(r"({}|{label}(\.{label}){{0,3}})", hostname())
}

fn loose_idn_hostname() -> String {
    dotted(&format!("[{ALPHANUMERIC}{NON_ASCII}-]+"))
}

fn ipv4() -> String {
    let octet = r"(\d|[1-9]\d|1\d\d|2[0-4]\d|25[0-5])";
    format!(r"{octet}(\.{octet}){{3}}")
}

fn ipv6() -> String {
    let group = format!("{HEX}{{1,4}}");
    // What may follow `::` when there is room for `left` groups.
    let tail = |left: usize| match left {
        0 => String::new(),
        1 => format!("({group})?"),
        _ => format!("(({group}:){{0,{}}}(({group}:)?{group}|{}))?", left - 2, ipv4()),
    };
    // What may follow `read` groups and their colons, from seven down to one.
    let mut rest = format!("{group}|:");
    for read in (1..7).rev() {
        let quad = if read == 6 { format!("|{}", ipv4()) } else { String::new() };
        rest = format!("{group}:({rest})|:{}{quad}", tail(7 - read));
    }
    format!("({group}:({rest})|::{})", tail(7))
}

// Mailboxes: RFC 5321 and RFC 6531.

const ATOM: &str = r"\w!#$%&'*+/=?^`{|}~\-";

/// Atoms with dots between, up to `max` characters in all.
fn dot_atoms(more: &str, max: usize) -> String {
    format!(r"(?=[^@]{{1,{max}}}@){}", dotted(&format!("[{ATOM}{more}]+")))
}

fn mailbox(local: &str, host: &str) -> String {
    // Validators take ` <` for the end of a display name, even between quotes.
    let quoted = r#""([ !#-;=-\[\]-~]|\\[!-;=-~]){0,31}""#;
    format!(r"({local}|{quoted})@({host}|\[({}|IPv6:{})\])", ipv4(), ipv6())
}

fn email() -> String {
    mailbox(&dot_atoms("", 64), &hostname())
}

fn idn_email() -> String {
    let wide = dot_atoms(&[LETTERS, SYLLABLES].concat(), 21);
    mailbox(&format!("{}|{wide}", dot_atoms("", 64)), &idn_hostname())
}

/// Validators also pass `Name <address>`.
fn loose_email(more: &str) -> String {
    let local = dotted(&format!("[{ATOM}{more}]+"));
    let host = dotted(&format!("[{ALPHANUMERIC}{more}-]+"));
    format!(r#"({local}|"[^]*")@({host}|\[[^]*\])|[^]*<[^]*>"#)
}

// Identifiers: RFC 3986, RFC 3987 and RFC 6570.

const UCS: &str = concat!(
    r"\xA0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF\u{10000}-\u{1FFFD}\u{20000}-\u{2FFFD}",
    r"\u{30000}-\u{3FFFD}\u{40000}-\u{4FFFD}\u{50000}-\u{5FFFD}\u{60000}-\u{6FFFD}",
    r"\u{70000}-\u{7FFFD}\u{80000}-\u{8FFFD}\u{90000}-\u{9FFFD}\u{A0000}-\u{AFFFD}",
    r"\u{B0000}-\u{BFFFD}\u{C0000}-\u{CFFFD}\u{D0000}-\u{DFFFD}\u{E1000}-\u{EFFFD}",
);
const PRIVATE: &str = r"\uE000-\uF8FF\u{F0000}-\u{FFFFD}\u{100000}-\u{10FFFD}";

/// `wide` characters may stand wherever letters may, and `private` ones in the query.
fn uri(wide: &str, private: &str, or_relative: bool) -> String {
    let plain = r"\w.~!$&'()*+,;=\-";
    let one = |more: &str| format!("([{plain}{wide}{more}]|%{HEX}{HEX})");
    let host = format!(r"(\[({}|[Vv]{HEX}+\.[{plain}:]+)\]|{}*)", ipv6(), one(""));
    let path = format!("(/{}*)?", one(":@/"));
    let with_authority = format!(r"//({}*@)?{host}(:\d*)?{path}", one(":"));
    let scheme = r"[A-Za-z][A-Za-z\d+.-]*:";
    let plain_path = format!("/?({}+{path})?", one(":@"));
    let front = if or_relative {
        let relative = format!("/({}+{path})?|({}+{path})?", one(":@"), one("@"));
        format!("({scheme})?{with_authority}|{scheme}{plain_path}|{relative}")
    } else {
        format!("{scheme}({with_authority}|{plain_path})")
    };
    format!(r"({front})(\?{}*)?(#{}*)?", one(&[":@/?", private].concat()), one(":@/?"))
}

fn template(wide: &str) -> String {
    let name = dotted(&format!(r"(\w|%{HEX}{HEX})+"));
    let variable = format!(r"{name}(:[1-9]\d{{0,3}}|\*)?");
    let expression = format!(r"\{{[+#./;?&=,!@|]?{variable}(,{variable})*\}}");
    format!(r"([!#$&-;=?-\[\]_a-z~{wide}]|%{HEX}{HEX}|{expression})*")
}

/// No dialect lets a pattern end in the middle of an escape.
const LOOSE_REGEX: &str = r"([^\\]|\\[^])*";

/// ECMA-262 patterns with groups three deep, and only ranges and counts that are plainly in order.
fn regex() -> String {
    let escape =
        format!(r"\\([dDsSwWtnrfv$()*+./?\[\\\]^{{|}}]|x{HEX}{{2}}|u[0-9A-Ca-c]{HEX}{{3}})");
    let range = "a-[a-z]|A-[A-Z]|0-[0-9]|1-[1-9]|[2-9]-9";
    let member = format!(r"({range}|[^\\\[\]\-\0-\x1F]|\\-|{escape})");
    let class = format!(r"\[\^?(-{member}*|(?!\^){member}+-?)\]");
    let counts =
        r"\{(\d|[1-9]\d{1,2}),?\}|\{([01],[1-9]|\d,[1-9]\d)\d?\}|\{(2,[2-9]|3,[3-9]|4,[4-9])\}";
    let atom = format!(r"[^$()*+?\[\\\]^{{|}}\0-\x1F]|{escape}|{class}");
    let level = |group: &str| format!(r"(({atom}{group})(([*+?]|{counts})\??)?|[$^|]|\\[bB])*");
    (0..3).fold(level(""), |inner, _| level(&format!(r"|\((\?:)?{inner}\)")))
}
