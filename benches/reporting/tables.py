"""The Markdown blocks of docs/performance.md. Every ratio stands beside its target."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .results import Criterion, Runs, passed_by_all, statistic
from .scenarios import GLRMASK, INPUTS, LLGUIDANCE, PEERS, US, XGRAMMAR, readers_of

LABELS = {"steps": "step", "first_mask": "first mask"}
FEATURES = {
    "reasoning": "reasoning",
    "tools-10": "10 tools",
    "tools-100": "100 tools",
    "tools-1000": "1,000 tools",
    "regex": "regex",
    "choice": "choice of 200, first output",
    "choices": "choice of 200, ten outputs",
}
OPERATIONS = {
    "fork": "fork",
    "rollback": "roll back 4 tokens",
    "draft": "5 masks of a draft",
    "jump_forward": "forced tokens",
}


def blocks(results: dict[str, Runs], criterion: Criterion) -> dict[str, str]:
    """Each block, by the name of its marker in the page."""
    races = Races(results)
    return {
        "machine": machine(),
        "coverage": coverage(results),
        "corpus": races.corpus(),
        "inputs": races.inputs(),
        "features": races.features(),
        "alone": alone(results, criterion),
        "memory": memory(results, criterion),
        "behind": races.behind(),
    }


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---", *["---:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figure(value: float | None) -> str:
    """About three digits, and never an exponent."""
    if value is None:
        return "n/a"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def against(target: float | None, ratio: float, *, at_most: bool = False) -> str:
    if target is None:
        return ""
    met = ratio <= target if at_most else ratio >= target
    return f"{'≤' if at_most else '≥'} {target:g}×, {'met' if met else '**missed**'}"


class Races:
    """The tables that put maskloom beside peers. It remembers each row that a peer wins."""

    def __init__(self, results: dict[str, Runs]) -> None:
        self.results = results
        self.lost: list[str] = []

    def row(
        self,
        label: str,
        scenario: str,
        measure: tuple[str, str],
        columns: Sequence[str],
        *,
        target: float | None,
        rival: str | None = None,
        prefix: str = "",
    ) -> list[str]:
        """One measure for each engine, and our lead over `rival` or else over the best peer."""
        # A peer that passes none of the cases has no figure, and does not empty the comparison.
        runs = {
            engine: run
            for engine, run in self.results[scenario].items()
            if any(
                name.startswith(prefix) and run.records[name]["steps"]
                for name in run.having("passed")
            )
        }
        names = {
            name
            for name in passed_by_all(runs or self.results[scenario])
            if name.startswith(prefix)
        }
        what, summary = measure
        values = {
            engine: value
            for engine, run in runs.items()
            if (value := statistic(summary, run.times(what, names))) is not None
        }
        cells = [label, f"{len(names):,}", *(figure(values.get(name)) for name in (US, *columns))]
        ours = values.pop(US, None)
        if ours is None or not values:
            return [*cells, "", ""]
        best = min(values, key=values.__getitem__)
        if values[best] < ours:
            self.lost.append(f"- {label}: {best} is {figure(ours / values[best])}× faster.")
        rival = rival if rival in values else best
        lead = values[rival] / ours
        return [*cells, f"{figure(lead)}× {rival}", against(target, lead)]

    def corpus(self) -> str:
        notes = {"all-four": " (smaller sample)"}
        goals = [
            ("steps", "mean", "corpus", GLRMASK, 3),
            ("steps", "p50", "corpus", GLRMASK, None),
            ("steps", "p99", "corpus", GLRMASK, 3),
            ("steps", "p99.9", "corpus", GLRMASK, 2),
            ("first_mask", "mean", "corpus", LLGUIDANCE, 15),
            ("first_mask", "p50", "corpus", LLGUIDANCE, 15),
            ("first_mask", "p99", "corpus", LLGUIDANCE, 15),
            ("steps", "mean", "all-four", XGRAMMAR, None),
            ("steps", "p99", "all-four", XGRAMMAR, None),
            ("first_mask", "mean", "all-four", XGRAMMAR, None),
        ]
        rows = [
            self.row(
                f"{LABELS[what]}, {s}{notes.get(scenario, '')}",
                scenario,
                (what, s),
                PEERS,
                target=target,
                rival=rival,
            )
            for what, s, scenario, rival, target in goals
        ]
        return table(["µs", "schemas", US, *PEERS, "lead", "target"], rows)

    def inputs(self) -> str:
        peers = (LLGUIDANCE, GLRMASK)
        rows = [self.row("flushed caches: step", "flushed", ("steps", "mean"), peers, target=2)]
        rows += [
            self.row(f"{title}: {LABELS[what]}", name, (what, "mean"), peers, target=target)
            for name, (title, tokenizer, text) in INPUTS.items()
            for what, target in [
                ("steps", 3 if GLRMASK in readers_of(text) else 10),
                ("first_mask", 15),
            ]
            if what == "steps" or tokenizer != "llama3"
        ]
        return table(["mean, µs", "schemas", US, *peers, "lead", "target"], rows)

    def features(self) -> str:
        peers = (LLGUIDANCE, XGRAMMAR)
        rows = [
            self.row(title, "speculation", (operation, "mean"), peers, target=2)
            for operation, title in OPERATIONS.items()
        ]
        rows += [
            self.row(
                f"long {text}: {title}", "long", (operation, "mean"), peers, target=2, prefix=text
            )
            for text in ("thought", "list")
            for operation, title in OPERATIONS.items()
        ]
        rows += [
            self.row(
                f"{title}: {label}", "features", (what, "mean"), peers, target=2, prefix=f"{name}/"
            )
            for name, title in FEATURES.items()
            for what, label in LABELS.items()
        ]
        head = ["mean, µs", "cases", US, *peers, "lead", "target"]
        saved = "; ".join(jumped(self.results[name]) for name in ("jumps", "speculation"))
        return f"{table(head, rows)}\n\nModel steps that jump-forward saves: {saved}."

    def behind(self) -> str:
        return "\n".join(self.lost) or "No peer is faster in any row above."


def jumped(runs: Runs) -> str:
    names = passed_by_all(runs)
    steps = len(runs[US].times("steps", names))
    shares = (
        f"{engine} {sum(run.records[name]['jumped'] for name in names) / steps:.1%}"
        for engine, run in runs.items()
    )
    return f"on {len(names):,} schemas, {', '.join(shares)}"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    processor = names[0] if names else platform.machine()
    return f"Measured on {os.cpu_count()} cores of {processor}, under {platform.system()}."


def coverage(results: dict[str, Runs]) -> str:
    runs = [(US, results["whole"][US]), (f"{US}, any key order", results["any-order"][US])]
    runs += [(peer, results["corpus"][peer]) for peer in (LLGUIDANCE, GLRMASK)]
    runs += [(XGRAMMAR, results["all-four"][XGRAMMAR])]
    failures = ("refused", "blocked", "leaked", "stopped")
    rows = [
        [
            engine,
            f"{len(run.records):,}",
            f"{len(run.having('passed')) / len(run.records):.2%}",
            *(f"{len(run.having(outcome)):,}" for outcome in failures),
        ]
        for engine, run in runs
    ]
    return table(["engine", "schemas", "passed", *failures[:3], "too slow or crashed"], rows)


def alone(results: dict[str, Runs], criterion: Criterion) -> str:
    """maskloom against itself: each row is a case, its baseline and the ratio allowed."""

    def steps(scenario: str, summary: str, names: set[str] | None = None) -> float:
        run = results[scenario][US]
        passed = run.having("passed")
        return statistic(summary, run.times("steps", passed & (names or passed))) or 0

    def pair(case: str, baseline: str) -> tuple[float, float]:
        return criterion.medians[case], criterion.medians[baseline]

    peer = results["corpus"][LLGUIDANCE]
    hard = peer.having("refused")
    means = steps("corpus", "mean", hard), steps("corpus", "mean", set(peer.records) - hard)
    cases: list[tuple[str, tuple[float, float], float | None]] = [
        ("step on schemas that llguidance refuses / on the rest", means, 3)
    ]
    for summary, label in [("max", "worst"), ("p99.9", "p99.9")]:
        times = steps("warmed", summary), steps("corpus", summary)
        cases += [(f"{label} step on the corpus, warmed / not", times, None)]
    cases += [
        (
            "worst step of a new pattern, warmed / not",
            pair("worst-step/warmed", "worst-step/cold"),
            None,
        )
    ]
    for kind in ("token", "key", "unique-item"):
        label = f"step at the 100,000th {kind.replace('-', ' ')} / the 100th"
        cases += [(label, pair(f"long/{kind}/100000", f"long/{kind}/100"), 1.2)]
    for size, target in [(4, 1.05), (64, 1.05), (1024, 0.625)]:
        label = f"batch of {size:,} in one call / in a loop"
        cases += [(label, pair(f"batch/call/{size}", f"batch/loop/{size}"), target)]
    for kind in ("f32", "f16", "bf16"):
        masks = [f"apply/{kind}/{density}" for density in ("sparse", "mixed", "dense")]
        slowest = max(masks, key=criterion.medians.__getitem__)
        label = f"slowest of three masks applied to `{kind}` / a copy"
        cases += [(label, pair(slowest, f"apply/{kind}/copy"), 2)]
    cases += [
        (
            "step under a budget that does not bind / none",
            pair("budget/unbound", "budget/none"),
            1.1,
        ),
        ("step under a budget that binds / none", pair("budget/binding", "budget/none"), None),
        (
            "first mask of 1,000 tools / 100 tools",
            pair("format/tools-1000/first-mask", "format/tools-100/first-mask"),
            12,
        ),
    ]
    rows = [
        [label, figure(a), figure(b), f"{figure(a / b)}×", against(target, a / b, at_most=True)]
        for label, (a, b), target in cases
    ]
    return table(["µs", "case", "baseline", "ratio", "target"], rows)


def memory(results: dict[str, Runs], criterion: Criterion) -> str:
    rows = []
    for scenario, title in [
        ("corpus", "Llama 3"),
        ("llama4", "Llama 4"),
        ("tekken", "Tekken"),
        ("mistral", "Mistral"),
    ]:
        ours, theirs = (results[scenario][engine].start_up for engine in (US, LLGUIDANCE))
        lead = theirs["load"] / ours["load"]
        loads = [figure(run["load"] / 1e6) for run in (ours, theirs)]
        rows.append(
            [title, *loads, f"{figure(lead)}×", against(1, lead), figure(ours["index"] / 1e6)]
        )
    head = ["vocabulary", f"{US} load, ms", f"{LLGUIDANCE} load, ms", "lead", "target", "index, MB"]
    peak = f"{criterion.cache_peak / 2**20:.1f} MiB"
    bound = (
        f"Over a million distinct schemas the caches peaked at {peak}, under a bound of 128 MiB."
    )
    return f"{table(head, rows)}\n\n{bound}"
