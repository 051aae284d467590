import numpy as np
import pytest
import torch

import maskloom


class OldTensor(torch.Tensor):
    """A tensor as a torch without DLPack's exchange table has it."""

    __dlpack_c_exchange_api__ = None


def test_each_source_gives_the_same_vocabulary(tokenizer, model_id):
    for vocabulary in [
        maskloom.Vocabulary.from_pretrained(model_id),
        maskloom.Vocabulary.from_tokenizer(tokenizer),
        maskloom.Vocabulary.from_tokenizer(tokenizer.backend_tokenizer, [2]),
    ]:
        assert (vocabulary.width(), vocabulary.end_tokens()) == (49152, [2])
        assert vocabulary.decode(tokenizer.encode("naïve 日本")).decode() == "naïve 日本"
    with pytest.raises(maskloom.VocabularyError, match="`ends`"):
        maskloom.Vocabulary.from_tokenizer(tokenizer.backend_tokenizer)


@pytest.mark.parametrize("kind", [torch.Tensor, OldTensor])
def test_masks_go_into_the_tensor_itself(grammar, kind):
    expected = grammar.vocabulary().new_masks(3)
    masks = torch.tensor(expected).as_subclass(kind)
    grammar.matcher().fill_mask(expected, 2)
    grammar.matcher().fill_mask(masks[1:], 1)
    assert np.array_equal(masks.numpy(), expected)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda n: torch.zeros(2, n, dtype=torch.int64), TypeError, "torch.int64"),
        (lambda n: torch.zeros(2, n - 1, dtype=torch.int32), ValueError, "words"),
        (lambda n: torch.zeros(1, 2, n, dtype=torch.int32), ValueError, "dimensions"),
        (lambda n: torch.zeros(0, n, dtype=torch.int32), ValueError, "empty"),
        (lambda n: torch.zeros(n, 2, dtype=torch.int32).T, ValueError, "contiguous"),
        (lambda n: torch.zeros(n, dtype=torch.int32).expand(2, n), ValueError, "contiguous"),
        (lambda n: torch.zeros(1, dtype=torch.int32).expand(n), ValueError, "contiguous"),
        (lambda n: torch.zeros(2, n, dtype=torch.int32).to_sparse(), TypeError, "dense"),
        (lambda n: torch.zeros(2, n, dtype=torch.int32, device="meta"), TypeError, "CPU"),
    ],
)
def test_a_wrong_tensor_is_refused(grammar, make, error, words):
    with pytest.raises(error, match=words):
        grammar.matcher().fill_mask(make(grammar.vocabulary().mask_words()))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_masks_apply_in_place(dtype):
    logits = torch.ones(2, 2, 3, dtype=dtype)
    maskloom.apply_mask(logits[:, -1], torch.tensor([[0b101], [0b010]], dtype=torch.int32))
    assert logits[:, -1].tolist() == [[1, -torch.inf, 1], [-torch.inf, 1, -torch.inf]]
    assert (logits[:, 0] == 1).all()
