import numpy as np
import pytest

import maskloom


def read_only(words):
    masks = np.zeros((2, words), np.int32)
    masks.flags.writeable = False
    return masks


def misaligned(words):
    return np.zeros(4 * words + 1, np.uint8)[1:].view(np.int32)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda n: [0] * n, TypeError, "numpy array"),
        (lambda n: np.zeros((2, n), np.int64), TypeError, "int32, not int64"),
        (lambda n: np.zeros((2, n), np.float32), TypeError, "int32, not float32"),
        (lambda n: np.zeros((2, n), np.dtype("i4").newbyteorder()), TypeError, "int32"),
        (lambda n: np.zeros((), np.int32), TypeError, "dimensions"),
        (lambda n: np.zeros((1, 2, n), np.int32), ValueError, "dimensions"),
        (lambda n: np.zeros((0, n), np.int32), ValueError, "empty"),
        (lambda n: np.zeros((2, n - 1), np.int32), ValueError, "words"),
        (lambda n: np.zeros((2, 2 * n), np.int32)[:, ::2], ValueError, "contiguous"),
        (lambda n: np.zeros((2, 2 * n), np.int32)[:, :n], ValueError, "contiguous"),
        (lambda n: np.zeros((2, n), np.int32)[::-1], ValueError, "contiguous"),
        (lambda n: np.zeros((n, 2), np.int32).T, ValueError, "contiguous"),
        (misaligned, ValueError, "aligned"),
        (read_only, ValueError, "read-only"),
    ],
)
def test_a_wrong_array_is_refused_untouched(grammar, vocabulary, make, error, words):
    masks, matcher = make(vocabulary.mask_words()), grammar.matcher()
    for fill in (
        matcher.fill_mask,
        lambda masks: matcher.fill_draft_masks([], masks),
        lambda masks: maskloom.fill_masks([matcher], masks),
    ):
        with pytest.raises(error, match=words):
            fill(masks)
    assert not np.any(masks)


def test_only_the_row_named_is_written(grammar, vocabulary, mask_after):
    masks = vocabulary.new_masks(3)
    grammar.matcher().fill_mask(masks, row=1)
    assert np.array_equal(masks[1], mask_after(grammar, []))
    assert (masks[::2] == -1).all()
    with pytest.raises(IndexError, match="3 rows"):
        grammar.matcher().fill_mask(masks, 3)
    with pytest.raises(OverflowError):
        grammar.matcher().fill_mask(masks, -1)


def test_a_longer_unsigned_vector_will_do(grammar, vocabulary, mask_after):
    row = np.ones(vocabulary.mask_words() + 2, np.uint32)
    grammar.matcher().fill_mask(row)
    assert row.view(np.int32).tolist() == [*mask_after(grammar, []), 0, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_masks_apply_to_the_last_position_in_place(bits, dtype):
    masks = np.array([[5, 1], [-1, 0]], np.int32)
    logits = np.ones((2, 3, 40), dtype)
    maskloom.apply_mask(logits[:, -1], masks)
    assert (logits[:, :-1] == 1).all()
    for row in range(2):
        assert np.array_equal(logits[row, -1], np.where(bits(masks[row])[:40], 1, -np.inf))


def test_logits_and_masks_must_fit_each_other():
    masks = np.zeros((2, 2), np.int32)
    for logits, error, words in [
        (np.ones((2, 64), np.float64), TypeError, "float64"),
        (np.ones((3, 64), np.float32), ValueError, "3 rows"),
        (np.ones((2, 65), np.float32), maskloom.MatchError, "too short"),
        (masks.view(np.float32), ValueError, "share memory"),
    ]:
        with pytest.raises(error, match=words):
            maskloom.apply_mask(logits, masks)
        assert np.isfinite(logits).all()
