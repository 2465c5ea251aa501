"""Building a place/transition net."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Union

from . import _native
from ._errors import InputError
from ._model import Model

Places = Union[str, Iterable[str], Mapping[str, int]]
"""One place, several (each as often as it is named), or places with their weights."""


@dataclass
class Place:
    """A place of a `Net`."""

    name: str
    tokens: int
    capacity: int | None


@dataclass
class Transition:
    """A transition of a `Net`, with its arcs. See `Net.transition`."""

    name: str
    inputs: dict[str, int]
    outputs: dict[str, int]
    reads: dict[str, int]
    inhibitors: dict[str, int]
    resets: list[str]
    label: str | None
    silent: bool
    priority: int
    interval: tuple[float, float] | None
    rate: float | None
    immediate: float | None


class Net:
    """A place/transition net under construction.

    >>> net = Net("stove")
    >>> fuel, ash = net.place("fuel", 2), net.place("ash")
    >>> burn = net.transition("burn", fuel, ash)
    >>> net.build().ask("bound(ash)").value
    2
    """

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.places: dict[str, Place] = {}
        self.transitions: dict[str, Transition] = {}
        self.final_markings: list[dict[str, int]] = []

    def place(self, name: str, tokens: int = 0, *, capacity: int | None = None) -> str:
        """Add a place, and give its name."""
        if name in self.places:
            raise InputError(f"there is a place `{name}` already")
        _require_counts(f"place `{name}`", [tokens, capacity or 0])
        self.places[name] = Place(name, tokens, capacity)
        return name

    def transition(
        self,
        name: str,
        inputs: Places = (),
        outputs: Places = (),
        *,
        reads: Places = (),
        inhibitors: Places = (),
        resets: Places = (),
        label: str | None = None,
        silent: bool = False,
        priority: int = 0,
        interval: tuple[float, float] | None = None,
        rate: float | None = None,
        immediate: float | None = None,
    ) -> str:
        """Add a transition, and give its name.

        It needs the tokens of `inputs` and `reads`, and fewer than the weight on each of `inhibitors`. Firing takes,
        then empties `resets`, then produces. Its timing is an `interval`, an exponential `rate`, or the weight of an
        `immediate` transition. `silent` only matters to `to_pm4py`.
        """
        if name in self.transitions:
            raise InputError(f"there is a transition `{name}` already")
        taken, given, read, barred, reset = (
            _weights(f"transition `{name}`", places) for places in (inputs, outputs, reads, inhibitors, resets)
        )
        self.transitions[name] = Transition(
            name, taken, given, read, barred, list(reset), label, silent, priority, interval, rate, immediate
        )
        return name

    def final(self, marking: Places) -> None:
        """Add a marking in which a run ends well, for `Model.soundness`."""
        self.final_markings.append(_weights("a final marking", marking))

    def build(self) -> Model:
        """The model of the net as it is now."""
        places, transitions = list(self.places.values()), list(self.transitions.values())
        native = _native.Model.build(self.name, places, transitions, self.final_markings)
        return Model(native, frozenset(transition.name for transition in transitions if transition.silent))

    def __repr__(self) -> str:
        return f"<netfold.Net {self.name!r} with {len(self.places):,} places and {len(self.transitions):,} transitions>"

    def _repr_svg_(self) -> str | None:
        return self.build()._repr_svg_()


def _weights(owner: str, places: Places) -> dict[str, int]:
    if isinstance(places, str):
        return {places: 1}
    if not places:
        return {}
    weights = dict(places if isinstance(places, Mapping) else Counter(places))
    _require_counts(owner, weights.values())
    return weights


def _require_counts(owner: str, counts: Iterable[int]) -> None:
    for count in counts:
        if not hasattr(count, "__index__") or not 0 <= count < 1 << 62:
            raise InputError(f"in {owner}: {count!r} is no integer from 0 to 2**62 - 1")
