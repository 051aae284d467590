//! Every case in `fixtures/`, and a short seeded run of the fuzzer that mutates them.

use std::path::Path;

use maskloom_corpus::ExpectedFailures;
use maskloom_fuzz::fixtures::{Fixture, read_folder};
use maskloom_fuzz::fuzzer::Fuzzer;
use maskloom_fuzz::{Model, Tally};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");

fn fixtures() -> Vec<Fixture> {
    read_folder(&Path::new(FIXTURES).join("cases")).unwrap()
}

#[test]
fn only_the_listed_fixtures_fail() {
    let (fixtures, mut tally) = (fixtures(), Tally::default());
    let (synthetic, real) = ([Model::synthetic(0), Model::synthetic(3)], Model::builtin());
    let mut failures = Vec::new();
    for (index, fixture) in fixtures.iter().enumerate() {
        let result = fixture.check_labels(&real, &mut tally);
        if let Err(failure) = result.and_then(|()| fixture.check(&synthetic[index % 2], &mut tally))
        {
            println!("{}\t{failure}", fixture.id);
            failures.push((fixture.id.as_str(), failure.fault.name()));
        }
    }
    let expected = ExpectedFailures::read(&Path::new(FIXTURES).join("expected/cases.tsv")).unwrap();
    expected.check(failures).unwrap();
}

#[test]
fn fixtures_have_distinct_names_and_say_why() {
    let mut names = std::collections::HashSet::new();
    for fixture in fixtures() {
        assert!(!fixture.why.is_empty(), "{} does not say why", fixture.id);
        assert!(names.insert(fixture.id.clone()), "{} names two cases", fixture.id);
    }
}

#[test]
fn the_fuzzer_finds_nothing() {
    let schemas = fixtures().into_iter().filter(Fixture::is_fuzzable).map(|case| case.schema);
    let (fuzzer, mut tally) = (Fuzzer::new(Vec::new(), schemas.collect()), Tally::default());
    for seed in 0..300 {
        if let Some(finding) = fuzzer.run(seed, &mut tally) {
            panic!("seed {seed}: {finding}");
        }
    }
    for event in ["schemas checked", "valid values accepted", "invalid values refused"] {
        assert!(tally.count(event) > 150, "too few {event}:\n{tally}");
    }
}
