"""Check the soundness of pm4py's sample nets with pm4py and with netfold, and compare verdicts and times.

The nets are the .pnml, .ptml and .bpmn files under a folder, and what three of pm4py's miners make of the logs that are
named. Times are processor seconds of all threads, and netfold's includes the conversion of pm4py's net.
"""

from __future__ import annotations

import argparse
import resource
import signal
import statistics
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import netfold

pm4py = import_module("pm4py")

Process = tuple[Any, Any, Any]


class Timeout(BaseException):
    """It passes through pm4py's own handlers."""


def ring(*_: object) -> None:
    raise Timeout


def processes(folder: Path, logs: list[Path]) -> Iterator[tuple[str, Process]]:
    readers: dict[str, Callable[[str], Process]] = {
        ".pnml": lambda path: pm4py.read_pnml(path, auto_guess_final_marking=True),
        ".ptml": lambda path: pm4py.convert_to_petri_net(pm4py.read_ptml(path)),
        ".bpmn": lambda path: pm4py.convert_to_petri_net(pm4py.read_bpmn(path)),
    }
    for path in sorted(folder.rglob("*")):
        if path.suffix in readers:
            try:
                process = readers[path.suffix](str(path))
            except Exception as error:
                print(f"{path.name:60} pm4py cannot read it: {error}")
            else:
                yield path.name, process
    for path in logs:
        log = pm4py.read_xes(str(path))
        for miner in "alpha", "heuristics", "inductive":
            yield f"{path.name}, {miner}", getattr(pm4py, f"discover_petri_net_{miner}")(log)


def by_pm4py(process: Process, timeout: float) -> bool | None:
    signal.setitimer(signal.ITIMER_PROF, timeout)
    try:
        return bool(pm4py.check_soundness(*process)[0])
    except Timeout:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def by_netfold(process: Process, timeout: float) -> bool | None:
    model = netfold.from_pm4py(*process)
    return model.is_workflow_net and model.soundness(timeout=timeout).holds


def processor_seconds() -> float:
    """`time.process_time` moves only by whole ticks around an interval timer."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def timed(
    check: Callable[[Process, float], bool | None], process: Process, timeout: float
) -> tuple[bool | None, float]:
    start = processor_seconds()
    return check(process, timeout), processor_seconds() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="pm4py's folder `tests`")
    parser.add_argument("logs", type=Path, nargs="*", help="event logs to mine")
    parser.add_argument("--timeout", type=float, default=10, help="pm4py's seconds, or 60 times netfold's if more")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, ring)
    import_module("pm4py.algo.analysis.woflan.algorithm")  # So that no net is charged for it.

    nets, agreed, disagreed, unknown = 0, 0, 0, 0
    finished: list[float] = []
    stopped: list[float] = []
    for name, process in processes(arguments.folder, arguments.logs):
        ours, our_time = timed(by_netfold, process, 60)
        theirs, their_time = timed(by_pm4py, process, max(arguments.timeout, 60 * our_time))
        print(
            f"{name:60} pm4py {theirs!s:5} {their_time:7.3f} s   netfold {ours!s:5} {our_time * 1e3:8.2f} ms",
            flush=True,
        )
        nets += 1
        unknown += ours is None
        if ours is not None and theirs is not None:
            agreed, disagreed = agreed + (ours == theirs), disagreed + (ours != theirs)
        if their_time > 1:
            (stopped if theirs is None else finished).append(their_time / our_time)

    print(f"{nets} nets: {agreed} verdicts agree, {disagreed} differ; netfold leaves {unknown} open")
    for what, ratios in ("took over a second", finished), ("was stopped, so these are lower bounds", stopped):
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"on {len(ratios)} pm4py {what}: least speed-up {min(ratios):.0f}, geometric mean {mean:.0f}")
    return int(disagreed > 0)


if __name__ == "__main__":
    sys.exit(main())
