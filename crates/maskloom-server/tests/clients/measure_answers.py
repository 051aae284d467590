"""Counts valid answers to corpus schemas, with masks and without.

    python measure_answers.py PATH_TO_MASKBENCH [--count 200]

Both answers come from the same prompt, seed and token limit, at temperature 1.
"""

import argparse
import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any

import jsonschema
from serving import CHAT, MODEL, Server, serve

ASK = {"role": "user", "content": "Write a realistic example."}
LIMITS = [32, 48, 64]
# Reading the prompt is most of the cost on a CPU.
LONGEST_SCHEMA = 900


def schemas(folder: Path) -> Iterator[tuple[str, Any]]:
    """The corpus's short schemas, in a seeded order."""
    paths = sorted(folder.glob("*.json"))
    random.Random(0).shuffle(paths)
    for path in paths:
        schema = json.loads(path.read_text())["schema"]
        if len(json.dumps(schema)) <= LONGEST_SCHEMA:
            yield path.stem, schema


def keep_whole(text: str) -> float:
    """A float would round a long whole number, and with it the verdict of `multipleOf`."""
    number = Fraction(text)
    return int(number) if number.denominator == 1 else float(text)


def is_valid(text: str, schema: Any) -> bool:
    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    try:
        value = json.loads(text, parse_float=keep_whole)
        return bool(kind(schema, format_checker=kind.FORMAT_CHECKER).is_valid(value))
    except json.JSONDecodeError:
        return False


def trial(server: Server, seed: int, name: str, schema: Any) -> list[str]:
    settings = {"temperature": 1, "seed": seed, "max_tokens": LIMITS[seed % len(LIMITS)]}
    form = {"type": "json_schema", "json_schema": {"name": "example", "schema": schema}}
    status, masked = server.call(CHAT, {**settings, "messages": [ASK], "response_format": form})
    if status == 400:
        return [
            "refused: limit too small" if masked["error"]["param"] == "max_tokens" else "refused"
        ]
    shown = f"Answer with JSON that follows this schema:\n{json.dumps(schema, ensure_ascii=False)}"
    system = {"role": "system", "content": shown}
    _, free = server.call(CHAT, {**settings, "messages": [system, ASK]})
    ours, theirs = (reply["choices"][0] for reply in (masked, free))
    valid = is_valid(ours["message"]["content"], schema)
    if not valid:
        print(f"INVALID {name}: {ours['message']['content']}", flush=True)
    facts = {
        "answered": True,
        "valid with masks": valid,
        "shaped by the limit": ours["finish_reason"] == "length",
        "same prompt length": masked["usage"]["prompt_tokens"] == free["usage"]["prompt_tokens"],
        "valid without masks": is_valid(theirs["message"]["content"], schema),
        "cut off without masks": theirs["finish_reason"] == "length",
    }
    return [fact for fact, holds in facts.items() if holds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("maskbench", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--model", default=MODEL)
    arguments = parser.parse_args()
    tally: Counter[str] = Counter()
    cases = enumerate(schemas(arguments.maskbench))
    with serve(model=arguments.model) as server, ThreadPoolExecutor(16) as pool:
        while missing := arguments.count - tally["answered"]:
            batch = [next(cases) for _ in range(missing)]
            for facts in pool.map(lambda case: trial(server, case[0], *case[1]), batch):
                tally.update(facts)
    for fact in sorted({*tally, "valid without masks"}):
        print(f"{tally[fact]:4} {fact}")
    return 0 if tally["valid with masks"] == arguments.count else 1


if __name__ == "__main__":
    sys.exit(main())
