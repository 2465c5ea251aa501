"""Time each job of the Python package on a small net, and on large ones of two sizes."""

from __future__ import annotations

import time
from collections.abc import Callable

import netfold


def ring(size: int) -> netfold.Net:
    """One token goes through so many places, each with a way on and a way back to the start."""
    net = netfold.Net("ring")
    places = [net.place(f"p{at}", int(at == 0)) for at in range(size)]
    for at in range(size - 1):
        net.transition(f"on{at}", places[at], places[at + 1])
        net.transition(f"back{at}", places[at + 1], places[0])
    return net


def jobs(size: int) -> dict[str, Callable[[], object]]:
    model = ring(size).build()
    text, run, last = model.convert("pnml"), [f"on{at}" for at in range(size - 1)], f"EF p{size - 1}"
    theirs = netfold.to_pm4py(model)
    return {
        "Net, build": lambda: ring(size).build(),
        "read": lambda: netfold.read(text),
        "ask": lambda: model.ask(last),
        "check": model.check,
        "states": model.states,
        "analyze bounds, liveness": lambda: model.analyze("bounds", "liveness"),
        "unfold": model.unfold,
        "simulate": model.simulate,
        "solve": model.solve,
        "convert": lambda: model.convert("pnml"),
        "replay, with its steps": lambda: model.replay(run).trace.steps,
        "from_pm4py": lambda: netfold.from_pm4py(*theirs),
        "to_pm4py": lambda: netfold.to_pm4py(model),
    }


def best_milliseconds(job: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < 0.1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


if __name__ == "__main__":
    columns = {size: jobs(size) for size in (10, 2_000, 20_000)}
    print(f"{'ms, by places':26}", *(f"{size:10,}" for size in columns))
    for name in columns[10]:
        print(f"{name:26}", *(f"{best_milliseconds(column[name]):10.2f}" for column in columns.values()), flush=True)
