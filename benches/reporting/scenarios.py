"""What is run, and on which engines. Every engine in a scenario gets the same cases."""

from dataclasses import dataclass
from pathlib import Path

US, LLGUIDANCE, GLRMASK, XGRAMMAR = "maskloom", "llguidance", "GLRMask", "XGrammar"
PEERS = (LLGUIDANCE, GLRMASK, XGRAMMAR)

# The other inputs: a title, a tokenizer and a kind of text.
INPUTS = {
    "llama4": ("Llama 4 vocabulary", "llama4", "spaced"),
    "tekken": ("Tekken vocabulary", "tekken", "spaced"),
    "mistral": ("Mistral vocabulary", "mistral", "spaced"),
    "compact": ("compact text", "llama3", "compact"),
    "indented": ("indented text", "llama3", "indented"),
    "non-english": ("non-English text", "llama3", "non-english"),
    "walks": ("random walks", "llama3", "walks"),
}


@dataclass(frozen=True)
class Scenario:
    """The arguments of one `maskbench` run, and the peers that replay its workload."""

    arguments: list[str]
    peers: tuple[str, ...]
    seconds_per_case: int


def readers_of(text: str) -> tuple[str, ...]:
    """The quick peers that can take this text. GLRMask allows only the spaced layout."""
    return (LLGUIDANCE,) if text in ("compact", "indented") else (LLGUIDANCE, GLRMASK)


def every(text: str) -> tuple[int, int]:
    """Few schemas have prose, and the peers stop most walks, so those start from more schemas."""
    return (10, 100) if text in ("non-english", "walks") else (30, 200)


def scenarios(corpus: Path, tokenizers: Path, *, quick: bool) -> dict[str, Scenario]:
    """Every scenario by name. GLRMask and XGrammar compile slowly, and so set the sample sizes."""
    seconds = 4 if quick else 10

    def sample(
        strides: tuple[int, int], peers: tuple[str, ...], *more: str, tokenizer: str = "llama3"
    ) -> Scenario:
        source = [str(corpus), "--every", str(strides[quick])]
        arguments = [*source, "--tokenizer", str(tokenizers / f"{tokenizer}.json"), *more]
        return Scenario(arguments, peers, seconds)

    features = ["--features", "--tokenizer", str(tokenizers / "llama3.json")]
    # Each pair is "every Nth schema" in a full run and in a quick one.
    return {
        "whole": sample((1, 1), ()),
        "any-order": sample((1, 1), (), "--any-order"),
        "corpus": sample((1, 10), (LLGUIDANCE, GLRMASK)),
        "all-four": sample((40, 100), PEERS),
        "warmed": sample((1, 10), (), "--warm"),
        "jumps": sample((1, 20), (), "--speculation"),
        "flushed": sample((100, 200), (LLGUIDANCE, GLRMASK), "--flush-every", "7"),
        "speculation": sample((60, 300), (LLGUIDANCE, XGRAMMAR), "--speculation"),
        "features": Scenario(features, (LLGUIDANCE, XGRAMMAR), seconds),
        "long": Scenario([*features, "--long", "--speculation"], (LLGUIDANCE, XGRAMMAR), 60),
        **{
            name: sample(every(text), readers_of(text), "--text", text, tokenizer=tokenizer)
            for name, (_, tokenizer, text) in INPUTS.items()
        },
    }
