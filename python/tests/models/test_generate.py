"""`model.generate` under the processor.

Most tests use a tiny model with random weights: it knows no JSON, so only the masks keep it valid.
"""

import json

import jsonschema
import pytest
import torch
import transformers

import maskloom
from maskloom.transformers import LogitsProcessor

PROMPTS = ["Ada Lovelace, 36", 'A longer prompt, so that the other is padded: {"name": "age"']
LIMIT = 32


def random_model(seed, width=49152):
    torch.manual_seed(seed)
    config = transformers.LlamaConfig(
        vocab_size=width,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.5,
        eos_token_id=2,
        pad_token_id=0,
    )
    return transformers.LlamaForCausalLM(config).eval()


@pytest.fixture(scope="module")
def model():
    return random_model(seed=0)


@pytest.fixture
def generate(model, tokenizer):
    def generate(processor, prompts, model=model, **settings):
        if isinstance(prompts, torch.Tensor):
            inputs = {"input_ids": prompts, "attention_mask": torch.ones_like(prompts)}
        else:
            inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        torch.manual_seed(0)
        output = model.generate(
            **inputs, logits_processor=[processor], max_new_tokens=LIMIT, **settings
        )
        return output[:, inputs["input_ids"].shape[1] :]

    return generate


@pytest.fixture
def read(tokenizer, person):
    """The documents of finished rows, each checked against the schema."""

    def read(rows):
        documents = [json.loads(tokenizer.decode(row[: row.index(2)])) for row in rows.tolist()]
        for document in documents:
            jsonschema.validate(document, person)
        return documents

    return read


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_sample": True, "temperature": 1.5, "top_k": 5, "num_return_sequences": 3},
        {"num_beams": 3, "num_return_sequences": 3},
        {"num_beams": 2, "do_sample": True},
        {"do_sample": True, "min_new_tokens": LIMIT, "no_repeat_ngram_size": 1},
    ],
    ids=["greedy", "sampling", "beams", "sampled-beams", "rival-processors"],
)
def test_padded_batches_are_valid(grammar, generate, read, settings):
    rows = generate(LogitsProcessor(grammar, LIMIT), PROMPTS, **settings)
    assert len(read(rows)) == len(PROMPTS) * settings.get("num_return_sequences", 1)


def test_beams_outnumber_the_documents(compiler, generate, tokenizer):
    processor = LogitsProcessor(compiler.choice(["a", "b"]))
    rows = generate(processor, PROMPTS[:1], num_beams=5, num_return_sequences=2)
    assert sorted(tokenizer.batch_decode(rows, skip_special_tokens=True)) == ["a", "b"]


@pytest.mark.parametrize(
    "help",
    [
        lambda: {"assistant_model": random_model(seed=1)},
        lambda: {"assistant_model": random_model(seed=0)},
        lambda: {"prompt_lookup_num_tokens": 4},
    ],
    ids=["poor-assistant", "perfect-assistant", "prompt-lookup"],
)
def test_assisted_decoding_changes_no_token(grammar, generate, read, help):
    processor = LogitsProcessor(grammar, LIMIT)
    alone = generate(processor, PROMPTS[1:])
    assert generate(processor, PROMPTS[1:], **help()).tolist() == alone.tolist()
    assert read(generate(processor, PROMPTS[1:], do_sample=True, **help()))


def test_a_used_processor_equals_a_new_one(grammar, generate, tokenizer):
    prompt = tokenizer(PROMPTS[:1], return_tensors="pt").input_ids
    used = LogitsProcessor(grammar, LIMIT)
    chat = torch.cat([prompt, generate(used, prompt)], dim=1)
    for second in [
        prompt,
        prompt.flip(1),
        prompt.repeat(2, 1),
        chat,
        chat[:, : prompt.shape[1] + 1],
        torch.cat([chat, prompt], dim=1),
    ]:
        generate(used, prompt)
        assert torch.equal(
            generate(used, second), generate(LogitsProcessor(grammar, LIMIT), second)
        )


def test_a_plain_loop_may_start_over(grammar, tokenizer):
    processor, scores = LogitsProcessor(grammar), torch.zeros(1, 49152)
    [brace] = tokenizer.encode("{")
    at_start = processor(torch.tensor([[7]]), scores)
    assert not torch.equal(processor(torch.tensor([[7, brace]]), scores), at_start)
    assert torch.equal(processor(torch.tensor([[8, brace, 9]]), scores), at_start)
    processor.reset()
    assert torch.equal(processor(torch.tensor([[8, brace, 9, brace]]), scores), at_start)
    assert not scores.any()


def test_the_budget_says_when_it_shaped_a_row(compiler, generate, tokenizer):
    endless = LogitsProcessor(compiler.regex(r"[a-z ]{20,}\."), LIMIT)
    [text] = tokenizer.batch_decode(generate(endless, PROMPTS[:1]))
    assert text.endswith(".<|im_end|>")
    assert endless.budget_shaped == [True]

    short = LogitsProcessor(compiler.choice(["a"]), LIMIT)
    generate(short, PROMPTS)
    assert short.budget_shaped == [False, False]


def test_too_small_a_budget_fails_before_the_model_runs(grammar):
    with pytest.raises(maskloom.BudgetTooSmall):
        LogitsProcessor(grammar, max_new_tokens=2)


def test_logits_past_the_tokenizer_are_never_chosen(grammar, generate, read):
    wide = random_model(seed=0, width=70_001)
    assert read(generate(LogitsProcessor(grammar, LIMIT), PROMPTS, model=wide))


def test_scores_keep_their_device_and_type(grammar):
    scores = torch.zeros(1, 49152, dtype=torch.bfloat16, device="meta")
    masked = LogitsProcessor(grammar)(torch.tensor([[7]]), scores)
    assert (masked.device, masked.dtype, masked.shape) == (
        scores.device,
        scores.dtype,
        scores.shape,
    )


def test_a_real_model_extracts_a_person(grammar, generate, read, tokenizer, model_id):
    model = transformers.AutoModelForCausalLM.from_pretrained(model_id, dtype=torch.float32)
    chat = [{"role": "user", "content": "Extract the person as JSON: John Smith, age 42."}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    rows = generate(LogitsProcessor(grammar), [prompt], model=model)
    assert read(rows) == [{"name": "John Smith", "age": 42}]
