"""What the runs measured. Times are in microseconds."""

from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One engine's part in a scenario: its start-up figures, and a record for each case."""

    start_up: Record
    records: dict[str, Record]

    def having(self, outcome: str) -> set[str]:
        """The names of the cases that ended so."""
        return {name for name, record in self.records.items() if record["outcome"] == outcome}

    def times(self, what: str, names: set[str]) -> list[float]:
        """The sorted times, over these cases, of `first_mask`, `steps` or another operation."""
        times: list[int] = []
        for record in map(self.records.__getitem__, names):
            found = record.get(what, record["operations"].get(what, []))
            times += found if isinstance(found, list) else [found]
        return sorted(time / 1000 for time in times)


Runs = dict[str, Run]


@dataclass(frozen=True)
class Criterion:
    """The median time of each criterion benchmark, and the most that the caches held."""

    medians: dict[str, float]
    cache_peak: int


def passed_by_all(runs: Runs) -> set[str]:
    """The cases that timings may be compared on."""
    return set.intersection(*(run.having("passed") for run in runs.values()))


def statistic(name: str, times: list[float]) -> float | None:
    """The `mean`, the `max` or a percentile such as `p99.9` of sorted times, if there are any."""
    if not times:
        return None
    if name == "mean":
        return sum(times) / len(times)
    share = 1 if name == "max" else float(name.removeprefix("p")) / 100
    return times[int((len(times) - 1) * share)]
