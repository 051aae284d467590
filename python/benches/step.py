"""Times one step (fill a mask, accept a token) through Python, beside Rust and two other packages.

Every engine replays the valid instances of the same MaskBench schemas, those that all of them pass.
Each round starts from new compilers, and a schema counts with its fastest round, which leaves out
interruptions but not cold caches.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llguidance
import numpy as np
import torch
import transformers
import xgrammar

import maskloom

END = 128_009


@dataclass
class Case:
    schema: str
    documents: list[list[int]]


Replay = Callable[[Case], int]
"""Gives the nanoseconds that a case's steps took, or raises if the engine does not pass it."""


def read_cases(corpus: Path, every: int, vocabulary: maskloom.Vocabulary) -> Iterator[Case]:
    for path in sorted(corpus.glob("*.json"))[::every]:
        file = json.loads(path.read_bytes())
        texts = [
            json.dumps(t["data"], ensure_ascii=False) for t in file.get("tests", []) if t["valid"]
        ]
        if texts:
            yield Case(
                json.dumps(file["schema"]), [vocabulary.encode(text) or [] for text in texts]
            )


def timed(
    fill: Callable[..., Any], accept: Callable[..., Any], tokens: list[int], *row: Any
) -> int:
    first, second = row
    start = time.perf_counter_ns()
    for token in tokens:
        fill(first, second)
        if accept(token) is False:
            raise ValueError("a valid instance is blocked")
    return time.perf_counter_ns() - start


def in_rust(program: Path, tokenizer: Path) -> Replay:
    pipe = subprocess.PIPE
    child = subprocess.Popen([program, tokenizer, str(END)], stdin=pipe, stdout=pipe, text=True)

    def replay(case: Case) -> int:
        documents = (" ".join(map(str, tokens)) for tokens in case.documents)
        print(case.schema, *documents, sep="\t", file=child.stdin, flush=True)
        assert child.stdout is not None
        return int(child.stdout.readline())

    return replay


def in_maskloom(vocabulary: maskloom.Vocabulary, masks: Any) -> Replay:
    compiler = maskloom.Compiler(vocabulary)

    def replay(case: Case) -> int:
        grammar = compiler.json_schema(case.schema)
        runs = ((grammar.matcher(), tokens) for tokens in case.documents)
        return sum(timed(m.fill_mask, m.accept, tokens, masks, 0) for m, tokens in runs)

    return replay


def in_llguidance(tokenizer: Any, masks: Any) -> Replay:
    def replay(case: Case) -> int:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(case.schema)
        matcher, total = llguidance.LLMatcher(tokenizer, grammar, log_level=0), 0
        # Its quickest way in, which checks nothing about the array.
        fill, row = matcher.unsafe_compute_mask_ptr, (masks.ctypes.data, masks.nbytes)
        for tokens in case.documents:
            matcher.reset()
            total += timed(fill, matcher.consume_token, tokens, *row)
        return total

    return replay


def in_xgrammar(compiler: Any, masks: torch.Tensor) -> Replay:
    def replay(case: Case) -> int:
        grammar = compiler.compile_json_schema(case.schema, strict_mode=False)
        runs = ((xgrammar.GrammarMatcher(grammar), tokens) for tokens in case.documents)
        return sum(
            timed(m.fill_next_token_bitmask, m.accept_token, tokens, masks, 0) for m, tokens in runs
        )

    return replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="MaskBench's folder of JSON files")
    parser.add_argument("tokenizer", type=Path, help="Llama 3's tokenizer.json")
    parser.add_argument("rust", type=Path, help="the built example step_in_rust")
    parser.add_argument("--every", type=int, default=50, help="take each so-manyth schema")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    vocabulary = maskloom.Vocabulary.from_file(arguments.tokenizer, [END])
    array, tensor = vocabulary.new_masks(), torch.from_numpy(vocabulary.new_masks())
    ll_tokenizer = llguidance.LLTokenizer(str(arguments.tokenizer), eos_token=END)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(arguments.tokenizer))
    # Its compiler is kept between rounds, since it does its slow work before the first step.
    x_compiler = xgrammar.GrammarCompiler(
        xgrammar.TokenizerInfo.from_huggingface(tokenizer, stop_token_ids=[END])
    )

    cases = dict(enumerate(read_cases(arguments.corpus, arguments.every, vocabulary)))
    rounds: dict[int, list[list[int]]] = {index: [] for index in cases}
    for turn in range(arguments.rounds):
        engines = {
            "maskloom, numpy array": in_maskloom(vocabulary, array),
            "maskloom, torch tensor": in_maskloom(vocabulary, tensor),
            "maskloom, in Rust": in_rust(arguments.rust, arguments.tokenizer),
            f"llguidance {version('llguidance')}": in_llguidance(ll_tokenizer, array),
            f"xgrammar {version('xgrammar')}": in_xgrammar(x_compiler, tensor),
        }
        # An engine finds the processor's caches as the one before left them, so they take turns.
        order = np.roll(list(engines), turn)
        for index in list(rounds):
            try:
                times = {name: engines[name](cases[index]) for name in order}
                rounds[index].append([times[name] for name in engines])
            except (ValueError, RuntimeError):
                del rounds[index]

    steps = sum(len(tokens) for index in rounds for tokens in cases[index].documents)
    means = np.array(list(rounds.values())).min(axis=1).sum(axis=0) / steps / 1000
    print(f"{len(rounds)} of {len(cases)} schemas, {steps} steps\n")
    print("| Engine | Mean step, µs |\n| --- | --- |")
    for name, mean in zip(engines, means, strict=True):
        print(f"| {name} | {mean:.2f} |")


if __name__ == "__main__":
    main()
