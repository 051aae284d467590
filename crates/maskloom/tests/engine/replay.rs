//! However a matcher came by its tokens, its masks are those of a fresh one that is given them.

use fastrand::Rng;
use maskloom::{Format, Grammar, MatchError, Matcher, Options};

use crate::budget::smallest_budget;
use crate::cases::{self, Case};
use crate::support::*;

const SEEDS: u64 = 12;
const MOVES: usize = 40;

struct Walk<'a> {
    case: &'a Case,
    grammar: &'a Grammar,
    seed: u64,
    rng: Rng,
    budget: Option<usize>,
    thinking: Option<usize>,
}

impl Walk<'_> {
    fn limit(&self, matcher: &mut Matcher) {
        self.thinking.inspect(|&tokens| matcher.set_thinking_budget(tokens));
        self.budget.inspect(|&tokens| matcher.set_budget(tokens).unwrap());
    }

    /// A fresh matcher after `tokens`, unless it refuses one.
    fn replay(&self, tokens: &[u32]) -> Option<Matcher> {
        let mut matcher = self.grammar.matcher();
        self.limit(&mut matcher);
        tokens.iter().try_for_each(|&token| matcher.accept(token)).ok().map(|()| matcher)
    }

    #[track_caller]
    fn assert_row(&self, tokens: &[u32], row: &[u32]) {
        let fresh = self.replay(tokens);
        let wanted = fresh.map_or(vec![0; row.len()], |mut fresh| mask(&mut fresh));
        self.assert_same(tokens, row, &wanted);
    }

    #[track_caller]
    fn assert_same(&self, tokens: &[u32], row: &[u32], wanted: &[u32]) {
        let (Self { seed, budget, thinking, .. }, vocabulary) = (self, self.grammar.vocabulary());
        let differs = |&token: &u32| has(row, token) != has(wanted, token);
        if let Some(token) = (0..32 * row.len() as u32).find(differs) {
            panic!(
                "{}, seed {seed}, budget {budget:?}, thinking {thinking:?}: after {:?} ({} tokens), \
                 the bit of {:?} must be {}",
                self.case.name,
                text_of(vocabulary, tokens),
                tokens.len(),
                text_of(vocabulary, &[token]),
                has(wanted, token),
            );
        }
    }

    #[track_caller]
    fn audit(&self, matcher: &mut Matcher) {
        let (tokens, row) = (matcher.tokens().to_vec(), mask(matcher));
        self.assert_row(&tokens, &row);
        self.assert_same(&tokens, &row, &slow_mask(matcher));
        let vocabulary = self.grammar.vocabulary();
        let ends = vocabulary.end_tokens();
        assert!(ends.iter().all(|&end| has(&row, end) == matcher.is_complete()));
        assert_eq!(matcher.is_finished(), tokens.iter().any(|token| ends.contains(token)));
        if matcher.is_finished() {
            assert_eq!(tokens_in(&row), ends);
            let text = text_of(vocabulary, &tokens);
            assert!((self.case.is_valid)(&text), "{}: {text:?}", self.case.name);
        }
    }

    /// A token to follow `tokens`: mostly an allowed one, and otherwise any number at all.
    fn guess(&mut self, tokens: &[u32]) -> u32 {
        let vocabulary = self.grammar.vocabulary();
        match self.replay(tokens) {
            Some(mut matcher) if self.rng.u8(..8) > 0 => {
                draw(vocabulary, &mask(&mut matcher), &mut self.rng)
            }
            _ if self.rng.u8(..8) == 0 => u32::MAX,
            _ => self.rng.u32(..vocabulary.width() as u32 + 40),
        }
    }

    fn draft_a_chain(&mut self, matcher: &mut Matcher) {
        let (mut path, len, words) =
            (matcher.tokens().to_vec(), matcher.tokens().len(), matcher.mask_words());
        for _ in 0..self.rng.usize(..5) {
            path.push(self.guess(&path));
        }
        let draft = &path[len..];
        let allowed = (len..path.len()).filter(|&end| self.replay(&path[..=end]).is_some()).count();
        let mut rows = vec![u32::MAX; (draft.len() + 1) * words];
        assert_eq!(matcher.check_draft(draft), allowed);
        assert_eq!(matcher.fill_draft_masks(draft, &mut rows), Ok(allowed));
        (len..).zip(rows.chunks(words)).for_each(|(end, row)| self.assert_row(&path[..end], row));
    }

    fn draft_a_tree(&mut self, matcher: &mut Matcher) {
        let (mut paths, mut tokens, mut parents) =
            (vec![matcher.tokens().to_vec()], vec![], vec![]);
        for _ in 0..self.rng.usize(..7) {
            let above = self.rng.usize(..paths.len());
            let token = self.guess(&paths[above]);
            paths.push([&paths[above][..], &[token]].concat());
            tokens.push(token);
            parents.push(above.checked_sub(1));
        }
        let mut rows = vec![u32::MAX; paths.len() * matcher.mask_words()];
        matcher.fill_tree_masks(&tokens, &parents, &mut rows).unwrap();
        for (path, row) in paths.iter().zip(rows.chunks(matcher.mask_words())) {
            self.assert_row(path, row);
        }
    }

    /// Makes one random call, and gives the tokens that the matcher must hold after it.
    fn make_a_move(&mut self, matcher: &mut Matcher, forks: &mut Vec<Matcher>) -> Vec<u32> {
        let mut held = matcher.tokens().to_vec();
        match self.rng.u8(..24) {
            0 => {
                matcher.reset();
                self.limit(matcher);
                held = self.case.opening(&mut self.rng);
                held.truncate(matcher.check_draft(&held));
                accept_all(matcher, &held);
            }
            1..=3 => {
                let count = self.rng.usize(..=held.len().min(4));
                matcher.rollback(count).unwrap();
                held.truncate(held.len() - count);
            }
            4 => {
                let error = MatchError::RollbackTooFar { asked: held.len() + 1, held: held.len() };
                assert_eq!(matcher.rollback(held.len() + 1), Err(error));
            }
            5 | 6 => {
                let fork = matcher.clone();
                forks.push(std::mem::replace(matcher, fork));
            }
            7 | 8 => self.draft_a_chain(matcher),
            9 | 10 => self.draft_a_tree(matcher),
            11 => {
                let (bytes, tokens) = (matcher.forced_bytes(), matcher.forced_tokens());
                assert_eq!(matcher.check_bytes(&bytes), bytes.len());
                assert!(bytes.starts_with(&self.grammar.vocabulary().decode(&tokens)));
                assert_ne!(matcher.expected(), "");
                accept_all(matcher, &tokens);
                held.extend(tokens);
            }
            _ => {
                let token = self.guess(&held);
                let is_allowed = self.replay(&[&held[..], &[token]].concat()).is_some();
                assert_eq!(matcher.allows(token), is_allowed);
                let verdict = if is_allowed { Ok(()) } else { Err(MatchError::Refused { token }) };
                assert_eq!(matcher.accept(token), verdict);
                held.extend(is_allowed.then_some(token));
            }
        }
        held
    }

    fn run(&mut self) {
        let (mut matcher, mut forks) = (self.replay(&[]).unwrap(), Vec::new());
        let opening = self.case.opening(&mut self.rng);
        let allowed = matcher.check_draft(&opening);
        assert!(allowed == opening.len() || self.budget.or(self.thinking).is_some());
        accept_all(&mut matcher, &opening[..allowed]);
        for _ in 0..MOVES {
            let held = self.make_a_move(&mut matcher, &mut forks);
            assert_eq!(matcher.tokens(), held);
            self.audit(&mut matcher);
        }
        forks.iter_mut().for_each(|fork| self.audit(fork));
    }
}

fn interleave(cases: impl IntoIterator<Item = Case>, has_budget: bool, has_thinking_budget: bool) {
    for case in cases {
        let grammar = case.compile(&AWKWARD);
        for seed in 0..SEEDS {
            let mut rng = Rng::with_seed(seed);
            let budget = has_budget.then(|| smallest_budget(&grammar) + rng.usize(..24));
            let thinking = has_thinking_budget.then(|| rng.usize(..12));
            Walk { case: &case, grammar: &grammar, seed, rng, budget, thinking }.run();
        }
    }
}

#[test]
fn without_a_budget() {
    interleave(cases::all(), false, false);
}

#[test]
fn schemas_under_a_budget() {
    interleave(cases::schemas(), true, false);
}

#[test]
fn texts_under_a_budget() {
    interleave(cases::texts(), true, false);
}

#[test]
fn markers_under_a_budget() {
    interleave(cases::thoughts().into_iter().chain(cases::calls()), true, false);
}

#[test]
fn under_a_thinking_budget() {
    interleave(cases::thoughts().into_iter().chain(cases::calls()), false, true);
}

#[test]
fn under_both_budgets() {
    interleave(cases::thoughts().into_iter().chain(cases::calls()), true, true);
}

#[test]
fn masks_of_a_real_vocabulary_equal_the_reference() {
    let mut rng = Rng::with_seed(0);
    for case in cases::all() {
        let mut matcher = case.compile(&BUILTIN).matcher();
        for token in BUILTIN.vocabulary().encode(case.example).unwrap() {
            let row = mask(&mut matcher);
            if rng.u8(..6) == 0 {
                let text = text_of(BUILTIN.vocabulary(), matcher.tokens());
                assert!(row == slow_mask(&mut matcher), "{} after {text:?}", case.name);
            }
            assert!(has(&row, token), "{}", case.name);
            matcher.accept(token).unwrap();
        }
    }
}

#[test]
fn forks_of_a_long_output_roll_back_any_distance() {
    let numbers = format!("[{}", list(1500, |n| format!("[{n}]")));
    let schema = r#"{"type": "array", "items": {"type": "array"}, "uniqueItems": true}"#;
    let format = maskloom::reasoning("</think>", Format::Schema(schema.to_owned()));
    let grammar = AWKWARD.format(&format, &Options::default()).unwrap();
    let text = format!("{}</think>{numbers}", "é < </thin ".repeat(300));
    let tokens: Vec<u32> = text.bytes().map(u32::from).collect();
    let mut fresh = grammar.matcher();
    let mut masks = vec![mask(&mut fresh)];
    for &token in &tokens {
        fresh.accept(token).unwrap();
        masks.push(mask(&mut fresh));
    }

    let (mut rng, mut beams) = (Rng::with_seed(0), vec![fresh; 3]);
    for _ in 0..400 {
        let (from, to) = (rng.usize(..3), rng.usize(..3));
        beams[to] = beams[from].clone();
        let (matcher, reach) = (&mut beams[rng.usize(..3)], 1 << rng.u8(..15));
        let len = matcher.tokens().len();
        if rng.bool() {
            matcher.rollback(rng.usize(..=reach).min(len)).unwrap();
        } else {
            accept_all(matcher, &tokens[len..tokens.len().min(len + rng.usize(..=reach))]);
        }
        for beam in &mut beams {
            assert!(tokens.starts_with(beam.tokens()));
            assert!(mask(beam) == masks[beam.tokens().len()], "at {}", beam.tokens().len());
        }
    }
}

#[test]
fn rolling_back_crosses_end_tokens() {
    let mut matcher = after(&compile(r#"{"type": "integer"}"#), "12");
    let before = mask(&mut matcher);
    accept_all(&mut matcher, &[special("null"), special("<end>")]);
    matcher.rollback(1).unwrap();
    assert!(matcher.is_finished() && !matcher.allows(b'3'.into()));
    matcher.rollback(1).unwrap();
    assert!(!matcher.is_finished() && matcher.is_complete());
    assert_eq!(mask(&mut matcher), before);
}

#[test]
fn a_special_token_is_never_json_whatever_it_shows() {
    let grammar = compile("{}");
    for text in ["", "[", "{", "\""] {
        let row = mask(&mut after(&grammar, text));
        let is_text = |&token: &u32| AWKWARD.vocabulary().text(token).is_some();
        assert!(tokens_in(&row).iter().all(is_text), "after {text:?}");
    }
}

#[test]
fn a_tree_needs_parents_that_come_first() {
    let mut matcher = compile("{}").matcher();
    let mut rows = vec![7; 3 * matcher.mask_words()];
    for (parents, node) in
        [(&[Some(0), None][..], 0), (&[None, Some(9)], 1), (&[None], 1), (&[None, None, None], 2)]
    {
        let result = matcher.fill_tree_masks(&[b'['.into(); 2], parents, &mut rows);
        assert_eq!(result, Err(MatchError::BadParent { node }));
    }
    assert!(rows.iter().all(|&word| word == 7));
}
