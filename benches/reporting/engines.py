"""Builds and runs the engines, one at a time, and keeps their raw results under `.cache/report`."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from .results import Criterion, Run, Runs
from .scenarios import PEERS, US, Scenario

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / ".cache/report"
CRITERION = ["cargo", "bench", "--quiet", "-p", "maskloom-benches", "--bench", "masks"]


def folder_of(peer: str) -> Path:
    return ROOT / "benches/peers" / peer.lower()


def build() -> None:
    """Build everything first, so that no compiler competes with a measurement."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    # This also builds the package's `maskbench`, in the same optimised profile.
    subprocess.run([*CRITERION, "--no-run"], cwd=ROOT, check=True)
    for peer in PEERS:
        environment = os.environ | {"PYO3_PYTHON": sys.executable}
        command = ["cargo", "build", "--quiet", "--release"]
        subprocess.run(command, cwd=folder_of(peer), env=environment, check=True)


def run(name: str, scenario: Scenario) -> None:
    """Run maskloom, and then each peer on the workload that it saved."""
    workload, ours = RESULTS / "workload.json", RESULTS / f"{name}.{US}.jsonl"
    command = [str(ROOT / "target/release/maskbench"), *scenario.arguments]
    command += ["--save-results", str(ours)]
    if scenario.peers:
        command += ["--save-workload", str(workload)]
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    print(f"{name}: {US} took {time.monotonic() - start:.0f} s", flush=True)

    cases = list(read_run(ours).records)
    for peer in scenario.peers:
        start = time.monotonic()
        lines = run_peer(peer, workload, cases, scenario.seconds_per_case)
        (RESULTS / f"{name}.{peer}.jsonl").write_text("\n".join(lines), encoding="utf-8")
        print(f"{name}: {peer} took {time.monotonic() - start:.0f} s", flush=True)


def run_peer(peer: str, workload: Path, cases: list[str], seconds: int) -> list[str]:
    """The peer's lines of results. It starts again after a case that crashes or stalls it."""
    program = folder_of(peer) / f"target/release/replay-{peer.lower()}"
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(folder_of(peer)), sysconfig.get_path("purelib")]),
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
    }
    start_up = ""
    records: list[str] = []
    while len(records) < len(cases):
        command = [str(program), str(workload), str(len(records)), str(seconds)]
        process = subprocess.run(command, env=environment, capture_output=True, check=False)
        lines = process.stdout.decode().split("\n")[:-1]
        if not lines:
            raise SystemExit(f"{peer} did not start:\n{process.stderr.decode(errors='replace')}")
        start_up = start_up or lines[0]
        records += lines[1:]
        if len(records) < len(cases):
            records.append(json.dumps({"name": cases[len(records)], "outcome": "stopped"}))
    return [start_up, *records]


def run_criterion(tokenizer: Path) -> None:
    home = RESULTS / "criterion"
    shutil.rmtree(home, ignore_errors=True)
    environment = os.environ | {"MASKLOOM_TOKENIZER": str(tokenizer), "CRITERION_HOME": str(home)}
    start = time.monotonic()
    with (RESULTS / "criterion.log").open("w") as log:
        subprocess.run(CRITERION, cwd=ROOT, env=environment, stdout=log, check=True)
    print(f"criterion took {time.monotonic() - start:.0f} s", flush=True)


def read(name: str, scenario: Scenario) -> Runs:
    return {
        engine: read_run(RESULTS / f"{name}.{engine}.jsonl") for engine in (US, *scenario.peers)
    }


def read_run(path: Path) -> Run:
    with path.open(encoding="utf-8") as lines:
        start_up, *records = map(json.loads, lines)
    return Run(start_up, {record["name"]: record for record in records})


def read_criterion() -> Criterion:
    medians = {}
    for path in (RESULTS / "criterion").rglob("new/benchmark.json"):
        estimates = json.loads(path.with_name("estimates.json").read_text())
        name = json.loads(path.read_text())["full_id"]
        medians[name] = estimates["median"]["point_estimate"] / 1000
    [peak] = re.findall(r"cache peak .*: (\d+) bytes", (RESULTS / "criterion.log").read_text())
    return Criterion(medians, int(peak))
