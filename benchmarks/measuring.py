"""CPU time and peak memory, of a function or of a whole command."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

# Commands get cached bytecode, as they do once installed.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT.setdefault("PYTHONPYCACHEPREFIX", str(Path(tempfile.gettempdir(), "watchdesk-bytecode")))
WATCHDESK = (sys.executable, "-m", "watchdesk", "--offline")


class Run(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float
    output: str


def run(*command):
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak, output)


def side_by_side(*commands, repeats=5):
    """Each command's medians. They take turns, after one round that warms every cache."""
    rounds = [[run(*command) for command in commands] for _ in range(repeats + 1)][1:]
    return [Run(*map(median, list(zip(*runs, strict=True))[:3]), runs[-1].output) for runs in zip(*rounds, strict=True)]


def cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def report(what, ours, theirs, unit, target):
    verdict = "met" if ours / theirs <= target else "MISSED"
    print(
        f"{what}: {ours:,.3f} against {theirs:,.3f} {unit}, a ratio of {ours / theirs:.3f} (target {target:g}, {verdict})"
    )
