"""Runs of a model."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from functools import cached_property
from html import escape
from typing import Any, Literal, NamedTuple

from . import _native

# A longer run is shown without its middle, and a marking or a step without its later places.
_SHOWN_STEPS = 60
_SHOWN_PLACES = 24


class Step(NamedTuple):
    """One firing. `changes` has what each place held before and after: a count, or in a typed net a text."""

    transition: str
    changes: dict[str, tuple[int | str, int | str]]
    binding: dict[str, str]
    time: float | None

    def __str__(self) -> str:
        binding = ", ".join(f"{variable} = {value}" for variable, value in self.binding.items())
        return self.transition + (f"({binding})" if binding else "") + ("" if self.time is None else f" @ {self.time}")


class Trace:
    """A run from the initial marking, which has been replayed on the model. It is a sequence of `Step`s."""

    def __init__(self, native: _native.Trace) -> None:
        self._native = native

    @cached_property
    def _outline(self) -> dict[str, Any]:
        return dict(json.loads(self._native.story(_SHOWN_STEPS)))

    @cached_property
    def steps(self) -> list[Step]:
        """The firings in order."""
        story = self._outline if len(self) <= _SHOWN_STEPS else json.loads(self._native.story(sys.maxsize))
        return [_step(keys) for keys in story["trace"]]

    @property
    def marking(self) -> dict[str, int | str]:
        """The marked places after the last step."""
        return dict(self._outline["marking"])

    @property
    def ending(self) -> Literal["stop", "dead", "loop", "pump"]:
        """What follows: nothing, a dead marking, steps that repeat for ever, or such steps that also add tokens."""
        keys = self._outline
        return (
            "dead" if "dead" in keys else "loop" if "loop_from" in keys else "pump" if "pump_from" in keys else "stop"
        )

    @property
    def repeats_from(self) -> int | None:
        """The index of the first step of a loop or a pump."""
        index: int | None = self._outline.get("loop_from", self._outline.get("pump_from"))
        return index

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a trace file, or a picture if the path ends in .svg, .tex or .dot."""
        self._native.save(path)

    def svg(self) -> str:
        """A picture of the run as a chain of markings."""
        return self._native.svg()

    def __len__(self) -> int:
        return len(self._native)

    def __bool__(self) -> bool:
        """Always true: a run without steps still shows that the initial marking is the point."""
        return True

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __getitem__(self, index: int) -> Step:
        return self.steps[index]

    def _rows(self) -> Iterator[tuple[str, str, str]]:
        shown = self._outline["trace"]
        omitted = len(self) - len(shown)
        for at, keys in enumerate(shown):
            index = at if at < len(shown) // 2 else at + omitted
            if omitted and at == len(shown) // 2:
                yield "…", f"{omitted:,} more steps", ""
            step = _step(keys)
            yield f"{index + 1}.", str(step), _listed([f"{p} {old} → {new}" for p, (old, new) in step.changes.items()])
        first = (self.repeats_from or 0) + 1
        ending = {
            "stop": "reaches",
            "dead": "reaches a dead marking",
            "loop": f"repeats for ever from step {first}",
            "pump": f"adds tokens for ever from step {first}",
        }
        yield "", ending[self.ending], _listed([f"{p} = {held}" for p, held in self.marking.items()]) or "no tokens"

    def __repr__(self) -> str:
        return "\n".join(f"{number:>4} {step}: {changes}".rstrip(": ") for number, step, changes in self._rows())

    def _repr_html_(self) -> str:
        cells = ("".join(f'<td style="text-align:left">{as_html(cell)}</td>' for cell in row) for row in self._rows())
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def as_html(text: str) -> str:
    """Text that stays text in a notebook, which also looks for formulas, though not in `code`."""
    return f'<code style="background:none">{escape(text)}</code>'


def _step(keys: dict[str, Any]) -> Step:
    changes = {place: (before, after) for place, (before, after) in keys["changes"].items()}
    return Step(keys["transition"], changes, keys.get("binding", {}), keys.get("time"))


def _listed(items: list[str]) -> str:
    more = len(items) - _SHOWN_PLACES
    return ", ".join(items[:_SHOWN_PLACES]) + (f" and {more:,} more" if more > 0 else "")
