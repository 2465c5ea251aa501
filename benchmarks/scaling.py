"""Times each command on generated models at three sizes, each ten times the last, and marks what grows too fast.

Usage: scaling.py NETFOLD [REGEX]
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SIZES = (100, 1_000, 10_000)
TIMEOUT_SECONDS = 5
SUSPECT_GROWTH = 30
NOTICEABLE_SECONDS = 0.3


def workflow(size: int) -> str:
    """A sound workflow net: a sequence of blocks, by turns a choice and two parallel tasks."""
    lines = ["pl p0 (1)"]
    for at in range(size // 4):
        if at % 2:
            lines += [f"tr yes{at} p{at} -> p{at + 1}", f"tr no{at} p{at} -> p{at + 1}"]
        else:
            lines += [f"tr fork{at} p{at} -> a{at} b{at}", f"tr join{at} c{at} d{at} -> p{at + 1}"]
            lines += [f"tr left{at} a{at} -> c{at}", f"tr right{at} b{at} -> d{at}"]
    return "\n".join(lines)


def pipeline(size: int) -> str:
    """One-place buffers in a row: live, with a state space that doubles with each."""
    stages = size // 2
    lines = [f"pl free{at} (1)" for at in range(stages)]
    lines += [f"tr move{at} p{at - 1} free{at} -> p{at} free{at - 1}" for at in range(1, stages)]
    return "\n".join([*lines, "tr put free0 -> p0", f"tr get p{stages - 1} -> free{stages - 1}"])


def table(size: int) -> str:
    """Philosophers who can deadlock."""
    seats = size // 4
    lines = []
    for at in range(seats):
        left, right = f"fork{at}", f"fork{(at + 1) % seats}"
        lines += [f"pl {left} (1)", f"pl think{at} (1)", f"tr take{at} think{at} {left} -> wait{at}"]
        lines += [f"tr eat{at} wait{at} {right} -> p{at}", f"tr put{at} p{at} -> think{at} {left} {right}"]
    return "\n".join(lines)


FAMILIES: list[Callable[[int], str]] = [workflow, pipeline, table]
COMMANDS = [
    ["check"],
    ["check", "AG p1 + p2 <= 2", "EF (p1 && p3)", "bound(p1 + p2)"],
    ["check", "G (p1 -> F p2)"],
    ["check", "AG EF p1"],
    ["states"],
    ["analyze"],
    ["unfold"],
    ["simulate", "--steps", "100000"],
    ["convert", "-o", "out.pnml"],
    ["convert", "-o", "out.svg"],
]


def cpu_seconds(netfold: Path, command: list[str], folder: Path) -> float | None:
    """None if the command met its limit. CPU time is little moved by other work on the machine."""
    arguments = [str(netfold), command[0], "model.net", *command[1:], "--timeout", str(TIMEOUT_SECONDS)]
    process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime if os.waitstatus_to_exitcode(status) in (0, 1) else None


def main(netfold: Path, only: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for family in FAMILIES:
            for command in COMMANDS:
                label = f"{family.__name__}: {' '.join(command)}"
                if not re.search(only, label):
                    continue
                times: list[float] = []
                for size in SIZES:
                    (folder / "model.net").write_text(family(size))
                    seconds = cpu_seconds(netfold, command, folder)
                    if seconds is None:
                        break
                    times.append(seconds)
                jumps = [b > max(SUSPECT_GROWTH * a, NOTICEABLE_SECONDS) for a, b in zip(times, times[1:])]
                remark = "unknown" if len(times) < len(SIZES) else "grows fast" if any(jumps) else ""
                print(f"{label:64}", *(f"{seconds:7.3f}" for seconds in times), remark, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2] if len(sys.argv) > 2 else "")
