//! The standard formats against listed cases, a calendar, and independent parsers.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use fastrand::Rng;
use maskloom_schema::language::{Language, StateId, format};
use maskloom_schema::work::Work;

/// A format, then texts that are inside its inner language, between the two, and outside both.
type Case = (&'static str, Texts, Texts, Texts);
type Texts = &'static [&'static str];

#[rustfmt::skip]
const CASES: [Case; 19] = [
    ("date-time", &["2024-02-29T12:00:00.5+05:30", "2016-12-31t23:59:60z"],
        &["2016-12-31T15:59:60-08:00"], &["2024-02-29 12:00:00Z", "2024-01-01T12:00:00"]),
    ("date", &["0000-02-29"], &[], &["2024-1-01", "२०२४-01-01"]),
    ("time", &["00:00:00Z", "23:59:60.1-00:00"], &["12:00:60Z"], &["24:00:00Z", "12:00:00.Z"]),
    ("duration", &["P1Y2M3DT4H5M6S", "P2W", "PT36H"], &[], &["P", "P1DT", "P1Y1D", "P1W1D", "PT1.5S"]),
    ("email", &["a.b+c@example.com", "\"a b\"@c", "a@[10.0.0.1]", "a@[IPv6:::1]"],
        &["a@xn--bcher-kva.de", "A <a@b.c>"], &["a", "a..b@c", ".a@c", "a@c.", "é@c"]),
    ("idn-email", &["a@b.c", "josé@bücher.de", "用户@例子.中国"], &["א@b.c"], &["a@", "é"]),
    ("hostname", &["a", "a-b.c--d.abc--e.com", "1.2"], &["xn--bcher-kva.de", "ab--c"],
        &["", "a.", "-a", "a-", "a_b", "a..b"]),
    ("idn-hostname", &["example.com", "bücher.de", "пример.рф", "한국.kr"], &["مثال.com"], &["", "a b"]),
    ("ipv4", &["255.0.10.199"], &[], &["256.0.0.1", "01.0.0.1"]),
    ("ipv6", &["::", "1:2:3:4:5:6:7::", "::ffff:1.2.3.4"], &[], &["1::2::3", "::1%eth0"]),
    ("uri", &["https://u:p@[::1]:80/a%20b?c=/d#e", "urn:a:b", "file:///a", "a:"], &[],
        &["/a", "//a", "a://b c", "a://b:c", "a:%2", "a:é", "a:#b#"]),
    ("uri-reference", &["", "../a:b", "//a/b", "#a", "a:b"], &[], &["1:a", "\\a", "a b"]),
    ("iri", &["https://é.fr/ü?\u{E000}"], &[], &["é", "a:\u{E000}"]),
    ("iri-reference", &["é/ü#ß"], &[], &["é ü"]),
    ("uri-template", &["/a/{b}{?c,d.e:12,f*}é"], &["\u{FFFF}"], &["{a", "{}", "{a:0}", "a b"]),
    ("uuid", &["123e4567-E89B-02d3-f456-426614174000"], &[], &["123e4567e89b12d3a456426614174000"]),
    ("json-pointer", &["", "/", "/a~0~1/\n"], &[], &["a", "/~", "/~2"]),
    ("relative-json-pointer", &["0", "10/a", "1#"], &[], &["", "01", "-1", "1##"]),
    ("regex", &["", r"^[a-zA-Z0-9_.-]+@(\w+\.){1,3}(?:com|org)$", r"[^\s]{2,}?\b"],
        &["(", "[z-a]", "a{3,2}", "(?=a)"], &[]),
];

fn inner(name: &str) -> &'static Language {
    &format(name).unwrap().inner
}

/// A random text of a language that is not empty.
fn walk(language: &Language, rng: &mut Rng) -> String {
    let (mut state, mut text, goal) = (StateId::START, String::new(), rng.usize(0..48));
    loop {
        let closer = |to: StateId| language.distance(to) < language.distance(state);
        let edges: Vec<_> =
            language.edges(state).filter(|e| text.len() < goal || closer(e.1)).collect();
        let Some((class, to)) = rng.choice(edges) else { return text };
        let &(first, last) = rng.choice(language.class_ranges(class)).unwrap();
        text.push(rng.char(first..=last));
        state = to;
    }
}

#[test]
fn listed_texts_fall_where_they_should() {
    for (name, inside, between, outside) in CASES {
        let format = format(name).unwrap();
        for (texts, expected) in
            [(inside, [true, true]), (between, [false, true]), (outside, [false; 2])]
        {
            for text in texts {
                let found = [format.inner.matches(text), format.outer.matches(text)];
                assert_eq!(found, expected, "{name}: {text}");
            }
        }
        assert_eq!(Arc::ptr_eq(&format.inner, &format.outer), between.is_empty(), "{name}");
    }
    assert!(format("color").is_none());
}

#[test]
fn each_inner_language_lies_within_the_outer() {
    for (name, ..) in CASES {
        let (format, work) = (format(name).unwrap(), &mut Work::default());
        let outside = format.outer.complement(work).unwrap();
        assert!(format.inner.intersect(&outside, work).unwrap().is_empty(), "{name}");
        assert!(format.inner.is_deterministic(), "{name}");
    }
}

#[test]
fn dates_follow_the_calendar() {
    let mut total = 0;
    for year in 0..10_000 {
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let months = [31, 28 + u64::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        for (month, days) in (1..).zip(months) {
            let exists =
                |day: u64| inner("date").matches(&format!("{year:04}-{month:02}-{day:02}"));
            assert!(exists(days) && !exists(days + 1), "{year}-{month}");
            total += days;
        }
    }
    assert_eq!(inner("date").count(0, u32::MAX, u64::MAX, &mut Work::default()), Ok(total));
}

#[test]
fn parts_keep_to_their_lengths() {
    for (name, before, after, max) in [("hostname", "a.", ".b", 63), ("email", "", "@b", 64)] {
        let fits = |len| inner(name).matches(&format!("{before}{}{after}", "x".repeat(len)));
        assert!((1..=max).all(fits) && !fits(max + 1), "{name}");
    }
}

#[test]
fn addresses_agree_with_the_standard_library() {
    let rng = &mut Rng::with_seed(1);
    for name in ["ipv4", "ipv6"].repeat(20_000) {
        let mut text = walk(inner(name), rng);
        if rng.bool() {
            let at = rng.usize(0..text.len());
            let patch = rng.choice(["", ":", "::", ".", "0", "6", "f", ":1", ":1.2.3.4"]).unwrap();
            text.replace_range(at..at + rng.usize(0..2), patch);
        }
        assert_eq!(inner("ipv4").matches(&text), text.parse::<Ipv4Addr>().is_ok(), "{text}");
        assert_eq!(inner("ipv6").matches(&text), text.parse::<Ipv6Addr>().is_ok(), "{text}");
    }
}

#[test]
fn generated_regexes_are_valid() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..5000 {
        let source = walk(inner("regex"), rng);
        assert!(regress::Regex::with_flags(&source, "u").is_ok(), "{source}");
    }
}
