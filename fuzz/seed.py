"""Write starting inputs for each target into fuzz/corpus, from the fixtures."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FUZZ = Path(__file__).resolve().parent


def patterns(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("pattern"), str):
            yield node["pattern"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from patterns(child)


def tokenizer(pieces: list[str], merge: list[str], model: dict[str, Any], **stages: Any) -> str:
    """The smallest tokenizer.json with these pieces and one merge. Token 0 is the end token."""
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    vocab = {piece: id for id, piece in enumerate(["</s>", *pieces, "".join(merge)])}
    return json.dumps(
        {
            "added_tokens": [{"id": 0, "content": "</s>", "special": True, **flags}],
            **stages,
            "model": {"type": "BPE", **model, "merges": [merge], "vocab": vocab},
        },
        ensure_ascii=False,
        separators=(",", ":"),
    )


def tokenizers() -> list[str]:
    """One of each family: byte-level, and SentencePiece with byte fallback."""
    alphabet = [chr(code) for code in [*range(33, 127), *range(161, 173), *range(174, 324)]]
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    pieces = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", "b"]
    space = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
    return [
        tokenizer(alphabet, ["{", '"'], {}, pre_tokenizer=level, decoder=level),
        tokenizer(
            pieces,
            ["▁", "b"],
            {"byte_fallback": True},
            pre_tokenizer={"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
            decoder={"type": "Sequence", "decoders": [space, {"type": "ByteFallback"}]},
        ),
    ]


def main() -> None:
    files = sorted((FUZZ.parent / "fixtures/cases").glob("*.jsonl"))
    schemas = [json.loads(line)["schema"] for f in files for line in f.read_bytes().splitlines()]
    inputs = {
        "schema": [json.dumps(schema, separators=(",", ":")) for schema in schemas],
        "pattern": list(patterns(schemas)),
        "tokenizer": tokenizers(),
    }
    for target, texts in inputs.items():
        folder = FUZZ / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(texts):
            (folder / f"seed-{number}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
