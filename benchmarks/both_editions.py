"""Building both editions, against building the English one alone.

python benchmarks/both_editions.py [ROUNDS]
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def build(out: str, *options: str) -> tuple[float, float]:
    """Seconds on the clock, and seconds of CPU, which a machine with one core would take."""
    start, used = time.perf_counter(), cpu_seconds()
    command = [sys.executable, "-m", "tensor_recipes", "build", "--out", out, *options]
    subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, cpu_seconds() - used


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(rounds: int = 3) -> None:
    both, english = [], []
    with tempfile.TemporaryDirectory() as out:
        for _ in range(rounds):
            both.append(build(out))
            if not Path(out, "zh/search.html").is_file():
                sys.exit("The build has no Chinese edition.")
            english.append(build(out, "--english-only"))
    print("| | Both editions | English alone | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for place, name in enumerate(["Time", "CPU time"]):
        ours, alone = (statistics.median(run[place] for run in runs) for runs in (both, english))
        print(f"| {name} | {ours:.1f} s | {alone:.1f} s | {ours / alone:.2f} | at most 2.2 |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
