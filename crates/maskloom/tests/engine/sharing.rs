//! Batches, threads and caches change speed, never a mask.

use fastrand::Rng;
use maskloom::{Compiler, Grammar, MatchError, Matcher, SchemaError, Vocabulary, fill_masks};

use crate::cases;
use crate::support::*;

const _: () = {
    const fn is_shared<T: Clone + Send + Sync>() {}
    const fn is_sent<T: Clone + Send>() {}
    is_shared::<(Vocabulary, Compiler, Grammar, SchemaError, MatchError)>();
    is_sent::<Matcher>();
};

/// Matchers of every grammar, each somewhere in its example.
fn batch(compiler: &Compiler, each: usize) -> Vec<Matcher> {
    let (mut rng, mut matchers) = (Rng::with_seed(0), Vec::new());
    for case in cases::all() {
        let grammar = case.compile(compiler);
        for _ in 0..each {
            let mut matcher = grammar.matcher();
            accept_all(&mut matcher, &case.opening(&mut rng));
            matchers.push(matcher);
        }
    }
    matchers
}

#[test]
fn a_batch_equals_a_loop_in_any_pool() {
    let row_words = AWKWARD.vocabulary().mask_words() + 3;
    let padded = |matcher: &mut Matcher| [mask(matcher), vec![0; 3]].concat();
    for (each, threads) in [(0, 2), (1, 2), (12, 1), (60, 3)] {
        // Its caches are cold, so threads race to fill them.
        let mut matchers = batch(&Compiler::new(awkward_vocabulary()), each);
        let mut wanted: Vec<_> = batch(&AWKWARD, each).iter_mut().flat_map(padded).collect();
        wanted.extend(vec![7; row_words]);

        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut rows = vec![7; wanted.len()];
        pool.install(|| fill_masks(&mut matchers, &mut rows, row_words)).unwrap();
        assert!(rows == wanted, "{each} matchers a grammar on {threads} threads");

        rows.fill(7);
        fill_masks(&mut matchers.iter_mut().collect::<Vec<_>>(), &mut rows, row_words).unwrap();
        assert!(rows == wanted, "{each} borrowed matchers a grammar in the global pool");
    }
}

#[test]
fn a_long_row_is_zeroed_to_its_end() {
    let mut matcher = after(&compile("{}"), "\"");
    let mut row = vec![u32::MAX; matcher.mask_words() + 5];
    matcher.fill_mask(&mut row).unwrap();
    assert_eq!(row, [mask(&mut matcher), vec![0; 5]].concat());
    assert!(tokens_in(&row).iter().all(|&token| (token as usize) < AWKWARD.vocabulary().len()));
}

#[test]
fn a_short_row_is_an_error_and_is_left_alone() {
    let mut pair = [compile("{}").matcher(), compile("{}").matcher()];
    let (words, draft) = (pair[0].mask_words(), [b'['.into()]);
    let short = |needed| Err(MatchError::RowTooShort { needed, given: needed - 1 });
    let mut rows = vec![7; 2 * words - 1];
    assert_eq!(pair[0].fill_mask(&mut rows[..words - 1]), short(words));
    assert_eq!(pair[0].fill_draft_masks(&draft, &mut rows).map(drop), short(2 * words));
    assert_eq!(pair[0].fill_tree_masks(&draft, &[None], &mut rows), short(2 * words));
    assert_eq!(fill_masks(&mut pair, &mut rows, words), short(2 * words));
    assert_eq!(fill_masks(&mut pair, &mut rows, words - 1), short(words));
    assert!(rows.iter().all(|&word| word == 7));
}

#[test]
fn neither_a_cache_limit_nor_warming_changes_a_mask() {
    for (vocabulary, usual) in [(awkward_vocabulary(), &AWKWARD), (Vocabulary::builtin(), &BUILTIN)]
    {
        for limit in [0, 60_000, Compiler::DEFAULT_CACHE_LIMIT] {
            let compiler = Compiler::with_cache_limit(vocabulary.clone(), limit);
            for case in cases::all() {
                let grammar = case.compile(&compiler);
                grammar.warm();
                grammar.warm_in_background();
                let (mut matcher, mut twin) = (grammar.matcher(), case.compile(usual).matcher());
                for token in case.example.bytes().map(|byte| vocabulary.byte_token(byte).unwrap()) {
                    assert!(mask(&mut matcher) == mask(&mut twin), "{}, limit {limit}", case.name);
                    matcher.accept(token).and(twin.accept(token)).unwrap();
                }
            }
        }
    }
}

const LIMIT: usize = 256 << 10;

fn numbered_pattern(compiler: &Compiler, n: usize) -> Grammar {
    compiler.json_schema(&format!(r#"{{"pattern": "^[a-f]+-{n}é*$"}}"#)).unwrap()
}

fn flood(compiler: &Compiler) {
    for n in 1..2000 {
        assert!(takes(&numbered_pattern(compiler, n), &format!("\"a-{n}\"")));
        assert!((1..=LIMIT).contains(&compiler.cache_bytes()));
    }
}

#[test]
fn caches_stay_under_their_limit_and_eviction_spares_a_live_matcher() {
    let compiler = Compiler::with_cache_limit(awkward_vocabulary(), LIMIT);
    let mut live = after(&numbered_pattern(&compiler, 0), "\"ab");
    let before = mask(&mut live);
    flood(&compiler);
    assert_eq!(mask(&mut live), before);
}

#[test]
fn the_memory_that_caches_really_hold_stays_under_their_limit() {
    let compiler = Compiler::with_cache_limit(awkward_vocabulary(), LIMIT);
    // What is built on first use belongs to the index.
    assert!(takes(&numbered_pattern(&compiler, 0), "\"a-0\""));
    let held = allocation_counter::measure(|| flood(&compiler)).bytes_current;
    assert!(held <= LIMIT as i64, "{held} bytes are held");
}
