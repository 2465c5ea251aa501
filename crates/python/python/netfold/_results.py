"""What the jobs give back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ._errors import LimitError
from ._trace import Trace, as_html


class Progress(NamedTuple):
    """How far the work is: so many of a `unit`, such as "states", after so many seconds."""

    done: int
    unit: str
    seconds: float


@dataclass(frozen=True)
class Finding:
    """An evaluation error, or a failed assertion of the model itself, met in so many `states`."""

    kind: Literal["error", "reject", "deadlock"]
    message: str
    location: str | None
    states: int
    trace: Trace | None

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}" + (f" ({self.location})" if self.location else "")


@dataclass(frozen=True, repr=False)
class Answer:
    """The answer to one property. As a condition it is `holds`, and raises `LimitError` if that is unknown."""

    property: str
    holds: bool | None
    """None if it is unknown, and for a bound."""
    value: int | float | None = None
    """The number of `bound(…)`, or `math.inf`."""
    engine: str = ""
    reason: str | None = None
    trace: Trace | None = None
    places: tuple[str, ...] = ()
    transitions: tuple[str, ...] = ()
    """The nodes that the answer is about, such as the dead transitions."""
    findings: tuple[Finding, ...] = ()
    """What the call met on its way, whatever the answer."""

    def __bool__(self) -> bool:
        if self.value is not None:
            raise TypeError(f"`{self.property}` is a number: use `value`")
        if self.holds is None:
            raise LimitError(f"`{self.property}` is unknown: {self.reason}")
        return self.holds

    def _headline(self) -> str:
        word = self.value if self.value is not None else {True: "true", False: "false", None: "unknown"}[self.holds]
        return f"{word:<8} {self.property}" + (f"  ({self.reason})" if self.reason else "")

    def _text(self) -> list[str]:
        return [self._headline(), *([repr(self.trace)] if self.trace else [])]

    def _html(self) -> str:
        return f"<p><b>{as_html(self._headline())}</b></p>" + (self.trace._repr_html_() if self.trace else "")

    def __repr__(self) -> str:
        return repr(Report((self,), self.findings))

    def _repr_html_(self) -> str:
        return Report((self,), self.findings)._repr_html_()


@dataclass(frozen=True, repr=False)
class Report:
    """The answers of `Model.check`, by position or by property.

    As a condition it says whether nothing is false and nothing was found, and raises `LimitError` if that is unknown.
    """

    answers: tuple[Answer, ...]
    findings: tuple[Finding, ...]

    def __len__(self) -> int:
        return len(self.answers)

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.answers)

    def __getitem__(self, key: int | str) -> Answer:
        return {answer.property: answer for answer in self}[key] if isinstance(key, str) else self.answers[key]

    def __bool__(self) -> bool:
        if self.findings or any(answer.holds is False for answer in self):
            return False
        return all(answer for answer in self if answer.value is None)

    def __repr__(self) -> str:
        return "\n".join([*(line for answer in self for line in answer._text()), *map(str, self.findings)])

    def _repr_html_(self) -> str:
        findings = (f"<p>{as_html(str(finding))}</p>" for finding in self.findings)
        return "".join([*(answer._html() for answer in self), *findings])


@dataclass(frozen=True)
class StateSpace:
    """The size of a state space. The counts are None unless they are final; those of an unbounded net are `math.inf`."""

    states: int | float | None
    edges: int | float | None
    dead_states: int | None
    states_so_far: int | None
    """How many states were seen before the limit that `reason` names."""
    engine: str
    reason: str | None
    trace: Trace | None
    """The run that proves the net unbounded."""
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Prefix:
    """The size of a prefix of the unfolding. If it is not `complete`, `reason` says why."""

    events: int
    conditions: int
    histories: int
    cutoffs: int
    complete: bool
    reason: str | None


@dataclass(frozen=True)
class Replay:
    """A run that was checked. If it is not `valid`, `trace` ends before the step that fails."""

    name: str
    valid: bool
    reason: str | None
    trace: Trace

    def __bool__(self) -> bool:
        return self.valid


class Estimate(NamedTuple):
    """A mean over runs with its confidence interval, which a single run does not have."""

    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Simulation:
    """The measures of random runs. `reason` names the limit that cut them short, if one did."""

    runs: int
    steps: int
    dead: int
    """The runs that ended in a dead marking."""
    throughput: dict[str, Estimate]
    tokens: dict[str, Estimate]
    probability: dict[str, Estimate]
    reached: Estimate | None
    """The share of runs that met `until`."""
    time_until: Estimate | None
    trace: Trace | None
    findings: tuple[Finding, ...]
    reason: str | None


@dataclass(frozen=True)
class Solution:
    """The measures of a Markov chain with so many tangible `states`."""

    states: int
    closed_classes: int
    """If there are several, the chain has no single steady state, and the long run averages over them."""
    throughput: dict[str, float]
    tokens: dict[str, float]
    probability: dict[str, float]
    reached: float | None
    time_until: float | None
