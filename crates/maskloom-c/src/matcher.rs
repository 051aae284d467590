//! Matchers and masks.

use std::mem::MaybeUninit;

use crate::compiler::Grammar;
use crate::error::{Error, attempt, query};
use crate::raw::{self, create, given};

/// The position of one sequence in a grammar.
pub struct Matcher(maskloom::Matcher);

/// Starts a sequence.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_new(
    grammar: Option<&Grammar>,
    out: Option<&mut MaybeUninit<Box<Matcher>>>,
) -> Option<Box<Error>> {
    attempt(|| create(out, || Ok(Matcher(given("grammar", grammar)?.inner.matcher()))))
}

/// Forks a sequence.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_clone(
    matcher: Option<&Matcher>,
    out: Option<&mut MaybeUninit<Box<Matcher>>>,
) -> Option<Box<Error>> {
    attempt(|| create(out, || Ok(Matcher(given("matcher", matcher)?.0.clone()))))
}

/// Sets bit `t % 32` of `row[t / 32]` for each allowed token `t`, and clears all other bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_matcher_fill_mask(
    matcher: Option<&mut Matcher>,
    row: *mut u32,
    words: usize,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let row = unsafe { raw::list_mut("row", row, words) }?;
        Ok(given("matcher", matcher)?.0.fill_mask(row)?)
    })
}

/// Advances by a token.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_accept(
    matcher: Option<&mut Matcher>,
    token: u32,
) -> Option<Box<Error>> {
    attempt(|| Ok(given("matcher", matcher)?.0.accept(token)?))
}

/// Whether this one token may come next.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_allows(matcher: Option<&mut Matcher>, token: u32) -> bool {
    query(matcher, |matcher| matcher.0.allows(token))
}

/// Whether the output is whole, so that any end token may come or one has.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_is_complete(matcher: Option<&Matcher>) -> bool {
    query(matcher, |matcher| matcher.0.is_complete())
}

/// Whether an end token has come. Only end tokens are allowed after it.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_is_finished(matcher: Option<&Matcher>) -> bool {
    query(matcher, |matcher| matcher.0.is_finished())
}

/// Takes back the last `count` tokens.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_rollback(
    matcher: Option<&mut Matcher>,
    count: usize,
) -> Option<Box<Error>> {
    attempt(|| Ok(given("matcher", matcher)?.0.rollback(count)?))
}

/// Returns to the start, and lifts both budgets.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_reset(matcher: Option<&mut Matcher>) {
    query(matcher, |matcher| matcher.0.reset())
}

/// Gives how many of the draft's tokens are allowed in turn. The matcher does not move.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_matcher_check_draft(
    matcher: Option<&mut Matcher>,
    draft: *const u32,
    count: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let draft = unsafe { raw::list("draft", draft, count) }?;
        given("out", out)?.write(given("matcher", matcher)?.0.check_draft(draft));
        Ok(())
    })
}

/// Fills `count + 1` masks, end to end in the `words` words of `rows`: mask `i` follows the draft's
/// first `i` tokens, and is zero past a refused one. Gives how many tokens are allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_matcher_fill_draft_masks(
    matcher: Option<&mut Matcher>,
    draft: *const u32,
    count: usize,
    rows: *mut u32,
    words: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (draft, rows) =
            unsafe { (raw::list("draft", draft, count)?, raw::list_mut("rows", rows, words)?) };
        given("out", out)?.write(given("matcher", matcher)?.0.fill_draft_masks(draft, rows)?);
        Ok(())
    })
}

/// Fills `count + 1` masks for a tree of drafts: mask 0 is for here, and mask `i + 1` follows node
/// `i`, or is zero if that is refused. `parents[i]` is an earlier node, or negative for here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_matcher_fill_tree_masks(
    matcher: Option<&mut Matcher>,
    tokens: *const u32,
    parents: *const i32,
    count: usize,
    rows: *mut u32,
    words: usize,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (tokens, parents, rows) = unsafe {
            let tokens = raw::list("tokens", tokens, count)?;
            (tokens, raw::list("parents", parents, count)?, raw::list_mut("rows", rows, words)?)
        };
        let parents: Vec<_> = parents.iter().map(|&parent| usize::try_from(parent).ok()).collect();
        Ok(given("matcher", matcher)?.0.fill_tree_masks(tokens, &parents, rows)?)
    })
}

/// Makes the masks close the document within `tokens_left` tokens, the end token included.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_set_budget(
    matcher: Option<&mut Matcher>,
    tokens_left: usize,
) -> Option<Box<Error>> {
    attempt(|| Ok(given("matcher", matcher)?.0.set_budget(tokens_left)?))
}

/// Whether the budget has narrowed a mask, so that the output may be a shortened one.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_budget_shaped(matcher: Option<&Matcher>) -> bool {
    query(matcher, |matcher| matcher.0.budget_shaped())
}

/// Forces the end-of-reasoning marker after this many tokens.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_set_thinking_budget(
    matcher: Option<&mut Matcher>,
    tokens: usize,
) {
    query(matcher, |matcher| matcher.0.set_thinking_budget(tokens))
}

/// Writes the bytes that must come next, up to `capacity`, and gives how many it wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_matcher_forced_bytes(
    matcher: Option<&mut Matcher>,
    bytes: *mut u8,
    capacity: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let bytes = unsafe { raw::list_mut("bytes", bytes, capacity) }?;
        given("out", out)?.write(copy_start(&given("matcher", matcher)?.0.forced_bytes(), bytes));
        Ok(())
    })
}

/// Writes the model's own tokens for the forced bytes, up to `capacity`, and gives how many it
/// wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_matcher_forced_tokens(
    matcher: Option<&mut Matcher>,
    tokens: *mut u32,
    capacity: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let tokens = unsafe { raw::list_mut("tokens", tokens, capacity) }?;
        given("out", out)?.write(copy_start(&given("matcher", matcher)?.0.forced_tokens(), tokens));
        Ok(())
    })
}

fn copy_start<T: Copy>(from: &[T], to: &mut [T]) -> usize {
    let count = from.len().min(to.len());
    to[..count].copy_from_slice(&from[..count]);
    count
}

/// Frees a matcher.
#[unsafe(no_mangle)]
pub extern "C" fn maskloom_matcher_free(matcher: Option<Box<Matcher>>) {
    query(matcher, drop)
}

/// Fills one row of `row_words` words for each matcher, on several threads when that is faster.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_fill_masks(
    matchers: *const *mut Matcher,
    count: usize,
    rows: *mut u32,
    row_words: usize,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (matchers, rows) = unsafe {
            let matchers = raw::distinct("matchers", raw::list("matchers", matchers, count)?)?;
            (matchers, raw::list_mut("rows", rows, count.saturating_mul(row_words))?)
        };
        let mut matchers: Vec<_> = matchers.into_iter().map(|matcher| &mut matcher.0).collect();
        Ok(maskloom::fill_masks(&mut matchers, rows, row_words)?)
    })
}

/// Sets each logit that the mask forbids to minus infinity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maskloom_apply_mask(
    logits: *mut f32,
    count: usize,
    row: *const u32,
    words: usize,
) -> Option<Box<Error>> {
    attempt(|| {
        // SAFETY: the header's contract.
        let (logits, row) =
            unsafe { (raw::list_mut("logits", logits, count)?, raw::list("row", row, words)?) };
        Ok(maskloom::apply_mask(logits, row)?)
    })
}
