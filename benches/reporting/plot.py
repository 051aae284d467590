"""The plot of latency distributions that the README shows."""

from pathlib import Path

import matplotlib.pyplot as plt

from .results import Runs, passed_by_all, statistic
from .scenarios import US

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#8c8c8c"]
POINTS = 120


def draw(runs: Runs, path: Path) -> None:
    """Time against percentile for each engine, with the tail stretched out."""
    # Text stays text, and equal data gives an equal file.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": US, "font.size": 10})
    names = passed_by_all(runs)
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    subjects = [("steps", "Step: fill a mask, accept a token", 3), ("first_mask", "First mask", 2)]
    for panel, (what, title, nines) in zip(panels, subjects, strict=True):
        # A point at x shows the time that one in x exceeds.
        rarities = [10 ** (nines * point / POINTS) for point in range(1, POINTS + 1)]
        for (engine, run), colour in zip(runs.items(), COLOURS, strict=True):
            times = run.times(what, names)
            curve = [statistic(f"p{100 - 100 / rarity}", times) for rarity in rarities]
            width = 2.5 if engine == US else 1.5
            panel.loglog(rarities, curve, label=engine, color=colour, linewidth=width)
        ticks = {2: "p50", 10: "p90", 100: "p99", 1000: "p99.9"}
        panel.set_xticks(list(ticks), list(ticks.values()))
        panel.set(title=title, xlim=(1, 10**nines), ylabel="µs (lower is better)")
        panel.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        panel.minorticks_off()
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    caption = f"The {len(names):,} sampled MaskBench schemas that all four pass; Llama 3 vocabulary"
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False, title=caption)
    figure.savefig(path, metadata={"Date": None})
