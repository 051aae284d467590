//! Patterns against the `regress` crate, and operations on languages against brute force.

use std::collections::HashSet;

use fastrand::Rng;
use maskloom_schema::language::{ClassId, Language, Lengths, PatternError, StateId, bounded_run};
use maskloom_schema::work::Work;

fn work() -> Work {
    Work::default()
}

fn pattern(source: &str) -> Language {
    Language::pattern(source, &mut work()).unwrap_or_else(|error| panic!("{source}: {error}"))
}

fn whole(source: &str) -> Language {
    Language::whole_pattern(source, &mut work()).unwrap_or_else(|error| panic!("{source}: {error}"))
}

/// The default backtracker of `regress` never ends on some nested loops that match nothing.
fn finds(oracle: &regress::Regex, text: &str) -> bool {
    regress::backends::find::<regress::backends::PikeVMExecutor>(oracle, text, 0).next().is_some()
}

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

struct Dialect {
    atoms: &'static str,
    groups: &'static str,
}

const RICH: Dialect = Dialect {
    atoms: r"a a b b A - . \d \w \W \s \S \n [ab] [^a] [^] [] [a-z\d] [^\W1] é \u{1F600} \p{Lu} \P{L}",
    groups: "( ( (?: (?i: (?m: (?s: (?-i:",
};
const PLAIN: Dialect = Dialect { atoms: "a a b c [ab] [bc]", groups: "(" };

fn random_pattern(rng: &mut Rng, dialect: &Dialect, depth: u32) -> String {
    let mut source = String::new();
    for _ in 0..rng.usize(1..4) {
        let (term, repeatable) = match rng.u32(0..if depth == 0 { 7 } else { 11 }) {
            0..6 => (pick(rng, dialect.atoms).to_owned(), true),
            6 => (pick(rng, r"^ $ \b \B | | |").to_owned(), false),
            kind => {
                let opener =
                    pick(rng, if kind < 10 { dialect.groups } else { "(?= (?! (?<= (?<!" });
                (format!("{opener}{})", random_pattern(rng, dialect, depth - 1)), kind < 10)
            }
        };
        source += &term;
        if repeatable && rng.bool() {
            source += pick(rng, "* + ? ? *? {0} {2} {0,2} {1,2}? {2,3} {2,}");
        }
    }
    source
}

/// Every text over `letters` of up to `max_len` characters, shortest first.
fn all_texts(letters: &str, max_len: usize) -> Vec<String> {
    let extend = |texts: &Vec<String>| {
        Some(
            texts
                .iter()
                .flat_map(|text| letters.chars().map(move |c| format!("{text}{c}")))
                .collect(),
        )
    };
    std::iter::successors(Some(vec![String::new()]), extend).take(max_len + 1).flatten().collect()
}

fn states(language: &Language) -> impl Iterator<Item = StateId> + use<> {
    (0..language.state_count()).map(StateId::new)
}

fn successors(language: &Language, from: &[StateId]) -> Vec<StateId> {
    let mut next: Vec<_> =
        from.iter().flat_map(|&s| language.edges(s).map(|edge| edge.1)).collect();
    next.sort();
    next.dedup();
    next
}

/// Checks that the language is trimmed and that its tables agree with its edges.
fn check_invariants(language: &Language, label: &str) {
    let mut reached = vec![false; language.state_count()];
    let mut frontier = vec![StateId::START];
    while !frontier.is_empty() {
        frontier.retain(|state| !std::mem::replace(&mut reached[state.index()], true));
        frontier = successors(language, &frontier);
    }
    assert!(!reached.contains(&false), "{label}: a state is unreachable");
    let classes = || (0..language.class_count()).map(ClassId::new);
    for state in states(language).filter(|_| !language.is_empty()) {
        let onward = language.edges(state).map(|(_, to)| language.distance(to) + 1).min();
        let distance = if language.is_accepting(state) { Some(0) } else { onward };
        assert_eq!(Some(language.distance(state)), distance, "{label}");
        let looked_up =
            classes().flat_map(|c| language.targets(state, c).iter().map(move |&to| (c, to)));
        assert!(language.edges(state).eq(looked_up), "{label}");
        let stays =
            |class| language.targets(state, class).iter().any(|&to| language.is_universal(to));
        let universal = language.is_accepting(state) && classes().all(stays);
        assert!(universal || !language.is_universal(state), "{label}");
    }
    let mut characters = 0;
    for class in classes() {
        for &(first, last) in language.class_ranges(class) {
            assert_eq!([first, last].map(|c| language.class_of(c)), [class; 2], "{label}");
            assert!(language.classes_between(first, last).eq([class]), "{label}");
            characters += (first..=last).count();
        }
    }
    assert_eq!(characters, ('\0'..=char::MAX).count(), "{label}");
}

#[test]
fn random_patterns_agree_with_regress() {
    let texts = [all_texts("abA1 \né😀", 2), all_texts("ab-", 4)].concat();
    for seed in 0..1500 {
        let source = random_pattern(&mut Rng::with_seed(seed), &RICH, 2);
        let cases =
            [(pattern(&source), source.clone()), (whole(&source), format!("^(?:{source})$"))];
        for (language, source) in cases {
            check_invariants(&language, &source);
            let oracle = regress::Regex::with_flags(&source, "u").unwrap();
            for text in &texts {
                let expected = finds(&oracle, text);
                assert_eq!(language.matches(text), expected, "seed {seed}: {source} on {text:?}");
            }
        }
    }
}

#[test]
fn random_syntax_is_read_as_regress_reads_it() {
    let pieces = r"a z - - ^ $ [ [ ] ] ( ) (? (?<n> : = ! < { } , 1 2 | * ? \ \ c x41 u0061 d k 0";
    let texts = all_texts("abA-1{\0", 2);
    for seed in 0..30_000 {
        let rng = &mut Rng::with_seed(seed);
        let source: String = (0..rng.usize(1..8)).map(|_| pick(rng, pieces)).collect();
        match (Language::pattern(&source, &mut work()), regress::Regex::with_flags(&source, "u")) {
            (Ok(language), Ok(oracle)) => {
                for text in &texts {
                    assert_eq!(
                        language.matches(text),
                        finds(&oracle, text),
                        "{source} on {text:?}"
                    );
                }
            }
            (Err(PatternError::Invalid { offset, .. }), oracle) => {
                assert!(oracle.is_err() && source.is_char_boundary(offset), "{source}");
            }
            _ => {}
        }
    }
}

#[test]
fn the_dialect_reads_as_documented() {
    for (source, yes, no) in [
        (r"^\_\@\ $", "_@ ", r"\_"),
        (r"^a]{}b{,2}$", "a]{}b{,2}", "a]{}b"),
        (r"^[\w-.]+$", "a-.", "a/"),
        (r"^[+-\d]$", "-", ","),
        (r"^\uD83D\uDE00\u{1F600}$", "😀😀", "😀"),
        (r"^[\uD83D\uDE00-\uD83D\uDE02]$", "😁", "😃"),
        (r"^[\uD000-\uDFFF]$", "\u{D7FF}", "\u{E000}"),
        (r"^\cJ\x41\0[\b]$", "\nA\0\u{8}", "cJ"),
        (r"^\d\w$", "1a", "١é"),
        (r"^\s\s$", "\u{FEFF}\u{A0}", "\u{85} "),
        (r"^.$", "😀", "\u{2028}"),
        (r"^abc$", "abc", "abc\n"),
        (r"(?i)^k[^s]$", "\u{212A}t", "k\u{17F}"),
        (r"(?i)^\W$", "-", "\u{17F}"),
        (r"^(?i:a)b$", "Ab", "AB"),
        (r"^(?<year>\d+)(?P<rest>x)$", "1x", "x"),
        (r"^\p{Script=Greek}\p{Zl}\P{Cs}$", "α\u{2028}a", "a\u{2028}a"),
        (r"^(?=.*[a-z])(?=.*\d)(?!.*\s).{4,64}$", "ab1!", "ab1 "),
        (r"(?<=^a(?=b$))b", "ab", "abb"),
        (r"(?=(?<!a)b)", "abb", "abab"),
    ] {
        let language = pattern(source);
        assert!(language.matches(yes) && !language.matches(no), "{source}");
    }
}

#[test]
fn faults_are_refused_with_their_place() {
    let refusal = |source: &str| Language::pattern(source, &mut work()).unwrap_err();
    for (source, at) in [
        ("a(b", 1),
        ("ab)", 2),
        ("a[b", 1),
        ("[b-a]", 1),
        ("a{2,1}", 1),
        ("a**", 2),
        ("(?=a)*", 5),
        (r"é\z", 2),
        (r"\u{110000}", 0),
        (r"\p{Nope}", 0),
        ("a(?i)b", 1),
        ("a\\", 1),
    ] {
        assert!(
            matches!(refusal(source), PatternError::Invalid { offset, .. } if offset == at),
            "{source}"
        );
    }
    for (source, at) in [(r"(a)\1", 3), (r"(?<n>a)\k<n>", 7)] {
        assert!(
            matches!(refusal(source), PatternError::Unsupported { offset, .. } if offset == at)
        );
    }
    for source in ["^a{2000000000}$", "^((){9999}){999999}$", "^(?!.*a.{40}$)", "^(a?b?){30000}$"] {
        assert_eq!(
            Language::pattern(source, &mut Work::new(2_000_000)).unwrap_err(),
            PatternError::TooLarge
        );
    }
    assert_eq!(refusal(&"(".repeat(100_000)), PatternError::TooDeep);
    let deepest = format!("{}a{}", "(?=".repeat(100), ")".repeat(100));
    assert!(pattern(&deepest).matches("ba"));
}

#[test]
fn size_follows_the_unrolled_pattern() {
    for (source, most_states, deterministic) in [
        ("^(a|b)*a(a|b){24}$", 27, false),
        ("^.{1,4096}$", 4097, true),
        ("^[a-z]{0,65535}$", 65536, true),
        (r"^(x{1,64}\.){1,127}$", 65 * 127 + 1, true),
        ("^(a?){5000}$", 5001, true),
        ("^(.*){1,5000}$", 2, true),
        ("abc|b[a-z]{1,5000}", 5, true),
    ] {
        let language = pattern(source);
        assert!(language.state_count() <= most_states, "{source}: {}", language.state_count());
        assert!(language.heap_bytes() <= 1000 + 100 * most_states, "{source}");
        assert_eq!(language.is_deterministic(), deterministic, "{source}");
    }
    let language = pattern("ab+|cd?");
    let mut accepting = states(&language).filter(|&state| language.is_accepting(state));
    assert!(language.is_universal(accepting.next().unwrap()) && accepting.next().is_none());
    assert!(pattern(".*").is_any() && pattern("^").is_any() && !pattern("^.*$").is_any());
    assert!(pattern("a^").is_empty() && pattern("[]").is_empty() && pattern("(?=a)b").is_empty());
}

#[test]
fn a_bounded_run_gives_up_its_counts() {
    let run = |source: &str, min, max| Some((source.to_owned(), min, max));
    assert_eq!(bounded_run("^[a-z}]{1,255}$"), run("^[a-z}]*$", 1, 255));
    assert_eq!(bounded_run(r"^\p{L}{3}$"), run(r"^\p{L}*$", 3, 3));
    assert_eq!(bounded_run("^(a|b){2,}?$"), run("^(a|b)*$", 2, u32::MAX));
    for other in ["a{2}$", "^a{2}", "^ab{2}$", "^a{2}|b{2}$", r"^\u{12}$", "^a{3,2}$", "^(a+){2}$"]
    {
        assert_eq!(bounded_run(other), None, "{other}");
    }
}

/// Random languages over `abc`, some of which stay nondeterministic.
fn random_language(rng: &mut Rng) -> (Language, String) {
    let mut source = random_pattern(rng, &PLAIN, 2);
    if rng.u32(0..16) == 0 {
        source += "|[ab]*a[ab]{10}";
    }
    (whole(&source), source)
}

#[test]
fn intersection_and_complement_agree_with_membership() {
    let texts = [all_texts("abcé", 4), vec!["a".repeat(11), "b".repeat(11)]].concat();
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let ((a, label), (b, _)) = (random_language(rng), random_language(rng));
        let not_b = b.complement(&mut work()).unwrap();
        let words =
            Language::literals(texts.iter().step_by(3).map(String::as_str), &mut work()).unwrap();
        for (x, y) in [(&a, &b), (&a, &not_b), (&words, &not_b), (&Language::any(), &a)] {
            let both = x.intersect(y, &mut work()).unwrap();
            check_invariants(&both, &label);
            for text in &texts {
                assert_eq!(
                    both.matches(text),
                    x.matches(text) && y.matches(text),
                    "seed {seed}: {text}"
                );
            }
        }
        check_invariants(&not_b, &label);
        assert!(texts.iter().all(|text| b.matches(text) != not_b.matches(text)), "seed {seed}");
        let nothing = b.intersect(&not_b, &mut work()).unwrap();
        assert!(
            nothing.is_empty() && nothing.complement(&mut work()).unwrap().is_any(),
            "seed {seed}"
        );
    }
}

#[test]
fn lengths_agree_with_a_walk() {
    for seed in 0..300 {
        let (language, label) = random_language(&mut Rng::with_seed(seed));
        let lengths = Lengths::new(&language, 30, &mut work()).unwrap();
        for state in states(&language) {
            let frontiers =
                std::iter::successors(Some(vec![state]), |at| Some(successors(&language, at)));
            let frontiers: Vec<_> = frontiers.take(31 + 2 * language.state_count()).collect();
            let accepted =
                |&len: &usize| frontiers[len].iter().any(|&end| language.is_accepting(end));
            for at_least in 0..=30 {
                let expected = (at_least..frontiers.len()).find(accepted).map(|len| len as u64);
                assert_eq!(lengths.shortest(state, at_least as u32), expected, "{label}");
            }
            if state == StateId::START {
                let end = frontiers.iter().position(Vec::is_empty);
                assert_eq!(language.longest(), end.map(|end| end as u32 - 1), "{label}");
            }
        }
    }
    let lengths = Lengths::new(&whole("x(aaa)*"), 2_000_000_000, &mut work()).unwrap();
    assert_eq!(lengths.shortest(StateId::START, 2_000_000_000), Some(2_000_000_002));
}

#[test]
fn counts_and_texts_agree_with_enumeration() {
    let texts = all_texts("abc", 6);
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let (language, label) = random_language(rng);
        let (min, max, cap) = (rng.u32(0..4), rng.u32(0..7), rng.usize(0..2000) >> rng.u32(0..10));
        let fits =
            |text: &&String| (min..=max).contains(&(text.len() as u32)) && language.matches(text);
        let expected: Vec<_> = texts.iter().filter(fits).take(cap).cloned().collect();
        assert_eq!(
            language.count(min, max, cap as u64, &mut work()),
            Ok(expected.len() as u64),
            "{label}"
        );
        let listed = language.texts(min, max, cap, &mut work()).unwrap();
        assert!(listed.iter().map(String::len).eq(expected.iter().map(String::len)), "{label}");
        let distinct: HashSet<_> = listed.iter().filter(fits).collect();
        assert_eq!(distinct.len(), listed.len(), "{label}");
    }
}

#[test]
fn counting_does_not_follow_the_numbers() {
    const HUGE: u32 = 2_000_000_000;
    const CAP: u64 = 1 << 40;
    for (source, min, max, expected) in [
        ("a*", 5, HUGE, u64::from(HUGE) - 4),
        ("[xy](aaa)*", 0, HUGE, 2 * u64::from(HUGE.div_ceil(3))),
        ("(aa)*", HUGE + 1, HUGE + 1, 0),
        ("[a-z]+", HUGE, HUGE, CAP),
        ("[ab]*a[ab]{24}", 0, HUGE, CAP),
        ("[ab]*a[ab]{10}", 11, 12, 3 << 10),
        ("[^]", 0, u32::MAX, 1_112_064),
    ] {
        assert_eq!(
            whole(source).count(min, max, CAP, &mut Work::new(1_000_000)),
            Ok(expected),
            "{source}"
        );
    }
    assert_eq!(whole("a*b").texts(0, HUGE, 3, &mut work()).unwrap(), ["b", "ab", "aab"]);
}

#[test]
fn many_literals_stay_linear() {
    let wide = ('\u{4E00}'..=char::MAX).take(50_000);
    let texts: Vec<_> = wide.flat_map(|c| [format!("{c}x"), format!("key{c}")]).collect();
    let language = Language::literals(texts.iter().map(String::as_str), &mut work()).unwrap();
    assert!(texts.iter().all(|text| language.matches(text)) && !language.matches("key"));
    assert_eq!(language.count(0, 9, u64::MAX, &mut work()), Ok(100_000));
    assert!(language.heap_bytes() < 100 * texts.len());
    let keys = pattern("^key").intersect(&language, &mut work()).unwrap();
    assert_eq!(keys.count(0, 9, u64::MAX, &mut work()), Ok(50_000));
    assert!(Language::literals([], &mut work()).unwrap().is_empty());
    assert!(Language::literals(["", ""], &mut work()).unwrap().matches(""));
}
