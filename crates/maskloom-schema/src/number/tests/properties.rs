//! Random sets against the oracle.
//!
//! Prefixes are exact if every member's are allowed and every allowed one completes to a member.

use fastrand::Rng;

use super::oracle::{Formula, exact, spell};
use super::{completed, decimal, runs, spells};
use crate::number::NumberSet;

/// Checks random formulas, some of whose constants pass the usual digit limits.
fn for_formulas(count: u64, check: impl Fn(&Formula, &mut Rng)) {
    for seed in 0..count {
        let mut rng = Rng::with_seed(seed);
        let (size, depth) = (rng.choice([1, 2, 2, 3, 5, 18, 40]).unwrap(), rng.u32(..5));
        let formula = Formula::random(&mut rng, size, depth);
        // The test harness shows this only on a failure, where the last line is the culprit.
        println!("seed {seed}: {formula:?}");
        check(&formula, &mut rng);
    }
}

/// Whether `text` starts a JSON number that has no exponent.
fn is_lexical(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
        && !unsigned.starts_with('.')
        && (whole == "0" || !whole.starts_with('0'))
}

fn allows(set: &NumberSet, text: &str) -> bool {
    is_lexical(text) && set.allows_prefix(text.as_bytes())
}

/// Visits each text of a random walk, with the allowed texts that are one byte longer. Half of the
/// steps follow the shortest completion, which keeps close to the edges of the set.
fn walk(set: &NumberSet, rng: &mut Rng, mut visit: impl FnMut(&str, &[String])) {
    let mut text = String::new();
    loop {
        let longer = "-.0123456789".chars().map(|byte| format!("{text}{byte}"));
        let next: Vec<_> = longer.filter(|text| allows(set, text)).collect();
        visit(&text, &next);
        let shortest = completed(set, &text);
        let towards = next.iter().find(|next| shortest.starts_with(*next)).or(next.first());
        match if rng.bool() { towards } else { rng.choice(&next) } {
            Some(next) => text.clone_from(next),
            None => return,
        }
    }
}

#[test]
fn sets_hold_and_spell_what_the_keywords_mean() {
    for_formulas(1500, |formula, rng| {
        let sets = formula.sets();
        for value in formula.probes(rng) {
            let text = spell(&value);
            let holders: Vec<_> = sets.iter().filter(|set| set.contains(&decimal(&text))).collect();
            assert_eq!(holders.len(), usize::from(formula.holds(&value)), "{text}");
            let fits = text.trim_start_matches('-').split('.').all(|part| part.len() <= 32);
            for set in &sets {
                let is_holder = holders.contains(&set);
                assert!(is_holder || !set.accepts(text.as_bytes()), "{set:?} accepts {text}");
                assert!(!(is_holder && fits) || spells(set, &text), "{set:?} rejects {text}");
            }
        }
    });
}

#[test]
fn every_allowed_prefix_has_a_shortest_completion() {
    for_formulas(400, |formula, rng| {
        for set in formula.sets() {
            walk(&set, rng, |text, next| {
                let whole = completed(&set, text);
                assert!(is_lexical(&whole) && spells(&set, &whole), "{set:?}: {text} to {whole}");
                assert!(formula.holds(&exact(&whole)), "{set:?}: {text} to {whole}");
                let shortest = match set.accepts(text.as_bytes()) {
                    true => Some(text.len()),
                    false => next.iter().map(|next| completed(&set, next).len()).min(),
                };
                assert_eq!(Some(whole.len()), shortest, "{set:?}: {text} to {whole}");
            });
        }
    });
}

#[test]
fn digit_runs_agree_with_single_trials() {
    for_formulas(300, |formula, rng| {
        for set in formula.sets() {
            walk(&set, &mut rng.fork(), |text, _| {
                let width =
                    if rng.u8(..text.len() as u8 / 2 + 1) == 0 { 3 } else { rng.usize(1..3) };
                let allowed: Vec<_> = (0..10u32.pow(width as u32))
                    .filter(|digits| allows(&set, &format!("{text}{digits:0width$}")))
                    .collect();
                let expected = allowed.chunk_by(|a, b| a + 1 == *b);
                let expected: Vec<_> = expected.map(|run| (run[0], run[run.len() - 1])).collect();
                assert_eq!(runs(&set, text, width as u32), expected, "{set:?} after {text}");
            });
        }
    });
}

#[test]
fn small_sets_match_a_full_enumeration() {
    let keyword = |operator, operand: &str| Formula::Keyword(operator, vec![operand.to_owned()]);
    let both = |left, right| Formula::Both(Box::new(left), Box::new(right));
    for seed in 0..150 {
        let frame = both(keyword("%", "0.5"), both(keyword(">=", "-25"), keyword("<=", "125")));
        let formula = both(frame, Formula::random(&mut Rng::with_seed(seed), 2, 2));
        let universe: Vec<_> = (-60..=260).map(|halves| exact("0.5") * halves).collect();
        let members = universe.iter().filter(|value| formula.holds(value));
        let mut listed = Vec::new();
        for set in formula.sets() {
            let list = set.list(400).unwrap();
            assert!(set.list(list.len() - 1).is_none() && !set.has_at_least(list.len() as u64 + 1));
            let spellings: Vec<_> = list
                .iter()
                .flat_map(|value| match (value.is_zero(), value.is_integer() && !set.0.plain) {
                    (true, true) => vec!["0.0".to_owned(), "-0.0".to_owned()],
                    (true, false) => vec!["0".to_owned(), "-0".to_owned()],
                    (false, true) => vec![format!("{value}.0")],
                    (false, false) => vec![value.to_string()],
                })
                .collect();
            for text in universe.iter().map(spell) {
                for prefix in (1..=text.len()).map(|end| &text[..end]) {
                    let expected = spellings.iter().any(|spelling| spelling.starts_with(prefix));
                    assert_eq!(allows(&set, prefix), expected, "seed {seed}: {set:?} at {prefix}");
                }
            }
            listed.extend(list);
        }
        listed.sort();
        assert_eq!(listed, Vec::from_iter(members.map(|value| decimal(&spell(value)))), "{seed}");
    }
}

#[test]
fn a_subset_spells_nothing_more() {
    for_formulas(600, |formula, rng| {
        let (Formula::Both(left, right) | Formula::Without(left, right)) = formula else { return };
        let others = [left.sets(), right.sets()].concat();
        for set in formula.sets() {
            assert!(set.is_subset(&set));
            for other in others.iter().filter(|other| set.is_subset(other)) {
                walk(&set, rng, |text, _| {
                    assert!(spells(other, &completed(&set, text)), "{set:?} in {other:?}: {text}");
                });
            }
        }
    });
}
