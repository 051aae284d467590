import copy
import sys
import threading

import numpy as np
import pytest

import maskloom


def test_masks_agree_with_allows_and_the_reference(grammar, vocabulary, document, bits):
    matcher, masks = grammar.matcher(), vocabulary.new_masks(2)
    for token in [*document, vocabulary.end_tokens()[0]]:
        assert not matcher.is_finished()
        matcher.fill_mask(masks, 0)
        matcher.fill_mask_slowly(masks, 1)
        assert np.array_equal(masks[0], masks[1])
        assert bits(masks[0])[token]
        assert bits(masks[0])[:200].tolist() == [matcher.allows(id) for id in range(200)]
        matcher.accept(token)
    assert matcher.is_complete()
    assert matcher.is_finished()


def test_a_refused_token_changes_nothing(grammar, vocabulary):
    matcher = grammar.matcher()
    for token in vocabulary.encode("[")[0], 2**32 - 1:
        with pytest.raises(maskloom.Refused) as caught:
            matcher.accept(token)
        assert (caught.value.token, matcher.tokens()) == (token, [])


@pytest.mark.parametrize("fork", [maskloom.Matcher.clone, copy.copy, copy.deepcopy])
def test_a_fork_moves_on_its_own(grammar, document, fork):
    matcher = grammar.matcher()
    matcher.accept(np.int64(document[0]))
    other = fork(matcher)
    other.accept(document[1])
    matcher.rollback(1)
    assert (matcher.tokens(), other.tokens()) == ([], document[:2])
    with pytest.raises(maskloom.MatchError):
        other.rollback(3)
    other.reset()
    assert other.tokens() == []


def test_drafts_fill_a_row_for_each_position(grammar, vocabulary, document, mask_after):
    matcher, masks = grammar.matcher(), vocabulary.new_masks(5)
    draft = [*document[:2], vocabulary.end_tokens()[0]]
    assert matcher.check_draft(np.array(draft)) == matcher.fill_draft_masks(draft, masks) == 2
    for row in range(3):
        assert np.array_equal(masks[row], mask_after(grammar, draft[:row]))
    assert not masks[3].any()
    assert (masks[4] == -1).all()

    matcher.fill_tree_masks([draft[2], draft[0], draft[1]], [None, None, 1], masks)
    assert not masks[1].any()
    assert np.array_equal(masks[3], mask_after(grammar, draft[:2]))
    with pytest.raises(IndexError):
        matcher.fill_draft_masks(document, masks)


def test_a_budget_closes_the_document(compiler, vocabulary):
    matcher = compiler.json_schema({"type": "string"}).matcher()
    with pytest.raises(maskloom.BudgetTooSmall) as caught:
        matcher.set_budget(1)
    assert caught.value.needed > caught.value.given == 1
    matcher.set_budget(6)
    [quote], [word] = vocabulary.encode('"'), vocabulary.encode("word")
    assert matcher.check_draft([quote, *[word] * 9]) == 4
    for token in quote, word, word, word:
        matcher.accept(token)
    matcher.fill_mask(vocabulary.new_masks())
    assert matcher.budget_shaped()


def test_a_thinking_budget_forces_the_marker(compiler, vocabulary):
    thinking = maskloom.reasoning("</think>", maskloom.Format.literal("ok"))
    matcher = compiler.format(thinking).matcher()
    matcher.set_thinking_budget(2)
    assert matcher.check_draft(vocabulary.encode("word") * 5) == 2


def test_what_comes_next(compiler, vocabulary, person):
    matcher = compiler.json_schema(person, maskloom.Options(whitespace="compact")).matcher()
    assert matcher.forced_bytes() == b'{"name":"'
    assert vocabulary.decode(matcher.forced_tokens()) == b'{"name'
    assert matcher.check_bytes(b'{"nope') == 3
    assert "{" in matcher.expected()


def test_a_batch_equals_its_rows(grammar, vocabulary, document, mask_after):
    matchers = [grammar.matcher()]
    for token in document:
        matchers.append(matchers[-1].clone())
        matchers[-1].accept(token)
    masks = vocabulary.new_masks(len(matchers) + 1)
    maskloom.fill_masks(matchers, masks)
    for row in range(len(matchers)):
        assert np.array_equal(masks[row], mask_after(grammar, document[:row]))
    assert (masks[-1] == -1).all()
    with pytest.raises(ValueError, match="twice"):
        maskloom.fill_masks(matchers[:1] * 2, masks)


@pytest.mark.parametrize(
    "call",
    [
        lambda compiler, _: maskloom.Compiler(compiler.vocabulary()),
        lambda compiler, _: compiler.json_schema(f'{{"enum": {list(range(20_000))}}}'),
        lambda compiler, masks: compiler.json_object().matcher().fill_mask_slowly(masks),
    ],
    ids=["index", "compile", "reference"],
)
def test_long_calls_let_other_threads_run(compiler, vocabulary, call):
    masks, go, ran = vocabulary.new_masks(), threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    # With no timed switches, the thread runs only when a call gives up the GIL.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        for _ in range(100):
            call(compiler, masks)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()
