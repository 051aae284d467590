"""Measure maskloom beside its peers, and rewrite the tables of docs/performance.md and the plot."""

import argparse
import re
from pathlib import Path

from . import engines, plot, tables
from .scenarios import scenarios

PAGE = engines.ROOT / "docs/performance.md"
PLOT = engines.ROOT / "docs/latency.svg"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/report", description=__doc__)
    parser.add_argument("corpus", type=Path, help="the MaskBench folder")
    parser.add_argument(
        "tokenizers", type=Path, help="a folder with llama3, llama4, tekken and mistral.json"
    )
    parser.add_argument("--quick", action="store_true", help="take samples, to finish in minutes")
    parser.add_argument("--build-only", action="store_true", help="build everything, run nothing")
    parser.add_argument(
        "--only",
        nargs="*",
        metavar="SCENARIO",
        help="run just these (or 'criterion'), and take the rest from the last run",
    )
    arguments = parser.parse_args()
    tokenizers = arguments.tokenizers.resolve()
    plan = scenarios(arguments.corpus.resolve(), tokenizers, quick=arguments.quick)
    known = [*plan, "criterion"]
    chosen = known if arguments.only is None else arguments.only
    if unknown := set(chosen) - set(known):
        parser.error(f"no scenario is called {', '.join(unknown)}; there are {', '.join(known)}")

    if chosen:
        engines.build()
    if arguments.build_only:
        return
    for name in chosen:
        if name == "criterion":
            engines.run_criterion(tokenizers / "llama3.json")
        else:
            engines.run(name, plan[name])

    results = {name: engines.read(name, scenario) for name, scenario in plan.items()}
    page = PAGE.read_text(encoding="utf-8")
    for name, block in tables.blocks(results, engines.read_criterion()).items():
        page = with_block(page, name, block)
    PAGE.write_text(page, encoding="utf-8")
    plot.draw(results["all-four"], PLOT)
    print(f"wrote {PAGE} and {PLOT}")


def with_block(page: str, name: str, block: str) -> str:
    """The page with `block` between its `<!-- name -->` and `<!-- /name -->`."""
    marks = f"(<!-- {name} -->\n).*?(<!-- /{name} -->)"
    page, count = re.subn(marks, lambda old: f"{old[1]}{block}\n{old[2]}", page, flags=re.DOTALL)
    if count != 1:
        raise SystemExit(f"{PAGE} needs one pair of <!-- {name} --> and <!-- /{name} --> lines")
    return page


main()
