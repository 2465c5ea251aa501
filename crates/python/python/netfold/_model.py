"""Loading a model, and the jobs on it."""

from __future__ import annotations

import contextlib
import json
import math
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, Callable, Literal, NamedTuple, TypedDict, Union

from . import _native
from ._errors import Error, warn
from ._results import Answer, Estimate, Finding, Prefix, Progress, Replay, Report, Simulation, Solution, StateSpace
from ._trace import Trace

if TYPE_CHECKING:
    from threading import Event

    from typing_extensions import Unpack

Path = Union[str, "os.PathLike[str]"]
Texts = Union[str, Iterable[str]]
Engine = Literal["auto", "explicit", "unfolding", "symbolic"]
MemoryModel = Literal["sc", "interval", "tso", "crash"]

# A notebook shows a net with more nodes, or one that takes longer to lay out, as a line of text.
_DRAWN_NODES = 500
_DRAWING_SECONDS = 2.0


class Limits(TypedDict, total=False):
    """The keywords that every long call takes. What a limit cuts short is unknown, never guessed."""

    timeout: float | None
    """In seconds."""
    memory: int | None
    """The resident size of the whole process, in bytes. Default: 85% of what is free."""
    threads: int | None
    progress: Callable[[Progress], object] | None
    """Called ten times a second, on the caller's thread. An exception ends the work, and is raised."""
    cancel: Event | None
    """Ends the work, with what is known, once it is set."""


class Example(NamedTuple):
    """A shipped model, which `load` takes as `example:NAME`."""

    name: str
    title: str
    summary: str


def examples() -> list[Example]:
    """The shipped models, the simplest first."""
    return [Example(*fields) for fields in _native.examples()]


def load(
    path: Path,
    *,
    format: str | None = None,
    net: str | None = None,
    untimed: bool = False,
    define: Mapping[str, int | None] | None = None,
    include: Iterable[Path] = (),
    memory_model: MemoryModel = "sc",
    **limits: Unpack[Limits],
) -> Model:
    """Read a model from a file in any format, or a shipped one such as "example:mutex.net".

    `net` picks one of a file's several nets, and `untimed` drops intervals, delays and rates. `define` and `include`
    are the symbols and folders of a .pn model, and `memory_model` is that of a .prog program.
    """
    if not os.fspath(path).startswith("example:"):
        os.stat(path)  # A missing file raises Python's own error.
    return _load(
        path, None, define, include, limits, format=format, net=net, untimed=untimed, memory_model=memory_model
    )


def read(
    text: str | bytes,
    format: str | None = None,
    *,
    net: str | None = None,
    untimed: bool = False,
    define: Mapping[str, int | None] | None = None,
    include: Iterable[Path] = (),
    memory_model: MemoryModel = "sc",
    **limits: Unpack[Limits],
) -> Model:
    """Like `load`, from the contents of a file. A program needs the format "prog"; others are told by content."""
    # The byte-order mark outranks the encoding that an XML text declares, which a `str` has left behind.
    data = text.lstrip("\ufeff").encode("utf-8-sig") if isinstance(text, str) else text
    name, format = ("text.prog", None) if format == "prog" else ("<text>", format)
    return _load(
        name, data, define, include, limits, format=format, net=net, untimed=untimed, memory_model=memory_model
    )


def _load(
    path: Path,
    data: bytes | None,
    define: Mapping[str, int | None] | None,
    include: Iterable[Path],
    limits: Limits,
    **reading: object,
) -> Model:
    reading["defines"] = [name if value is None else f"{name}={value:d}" for name, value in (define or {}).items()]
    reading["include"] = _listed(include)
    native, warnings = _native.Model.load(path, data, reading, _native.Limits(**limits))
    warn(warnings, depth=2)
    return Model(native)


class Model:
    """A net or a program, from `load`, `read`, `Net.build` or `from_pm4py`. It never changes, so threads may share it.

    Each job takes the keywords of `Limits`, and runs without the interpreter lock.
    """

    def __init__(self, native: _native.Model, silent: frozenset[str] = frozenset()) -> None:
        self._native = native
        self._silent = silent

    @property
    def name(self) -> str:
        """The name that the file gives, which may be empty."""
        return self._native.name()

    @cached_property
    def _nodes(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        places, transitions = self._native.nodes()
        return tuple(places), tuple(transitions)

    @property
    def places(self) -> tuple[str, ...]:
        """The names by which results speak of the places: the label where that is unique, and else the id."""
        return self._nodes[0]

    @property
    def transitions(self) -> tuple[str, ...]:
        """The same for the transitions."""
        return self._nodes[1]

    @property
    def is_workflow_net(self) -> bool:
        """Whether it has one source and one sink, and every node on a path between them."""
        return self._native.is_workflow_net()

    def ask(
        self,
        property: str,
        *,
        engine: Engine = "auto",
        weakly_fair: Texts = (),
        strongly_fair: Texts = (),
        seed: int = 1,
        **limits: Unpack[Limits],
    ) -> Answer:
        """Decide one property, such as "AG !deadlock", "G (req -> F ack)" or "bound(p + q)"."""
        return self._check([property], (), (), engine, weakly_fair, strongly_fair, seed, limits)[0]

    def check(
        self,
        *properties: str,
        files: Path | Iterable[Path] = (),
        fluent: Texts = (),
        engine: Engine = "auto",
        weakly_fair: Texts = (),
        strongly_fair: Texts = (),
        seed: int = 1,
        **limits: Unpack[Limits],
    ) -> Report:
        """Decide properties together, then those of property `files`, then formulas of `fluent` LTL.

        With none: deadlock, boundedness, dead transitions, soundness of a workflow net, and those saved in the file.
        Each fairness set is "t,u", or "*" for one set a transition.
        """
        return self._check(properties, files, fluent, engine, weakly_fair, strongly_fair, seed, limits)

    def _check(
        self,
        formulas: Iterable[str],
        files: Path | Iterable[Path],
        fluent: Texts,
        engine: Engine,
        weak: Texts,
        strong: Texts,
        seed: int,
        limits: Limits,
    ) -> Report:
        lists = {"formulas": formulas, "files": files, "fluent": fluent, "weakly_fair": weak, "strongly_fair": strong}
        asking = {"engine": engine, "seed": seed, **{key: _listed(items) for key, items in lists.items()}}
        answers, found, warnings = self._native.check(asking, _native.Limits(**limits))
        warn(warnings, depth=2)
        findings = _findings(found)
        return Report(tuple(_answer(json.loads(text), trace, findings) for text, trace in answers), findings)

    def soundness(self, **limits: Unpack[Limits]) -> Answer:
        """Whether every run can end, ends with nothing left over, and every transition can fire.

        It applies to workflow nets and to any net with final markings; no other is sound.
        """
        holds, reason, trace = self._native.soundness(_native.Limits(**limits))
        return Answer("sound", holds, engine="explicit", reason=reason, trace=_trace(trace))

    def states(self, *, engine: Engine = "auto", output: Path | None = None, **limits: Unpack[Limits]) -> StateSpace:
        """Count the reachable markings. `output` takes the complete graph, as .aut, .dot, .svg or .tex."""
        (text, pump), found = self._native.states(engine, output, _native.Limits(**limits))
        keys = json.loads(text)
        rest = keys["engine"], keys.get("reason"), _trace(pump), _findings(found)
        if pump is not None:
            return StateSpace(math.inf, math.inf, None, None, *rest)
        if not keys["complete"]:
            return StateSpace(None, None, None, _integer(keys["states"]), *rest)
        return StateSpace(_integer(keys["states"]), _integer(keys["edges"]), _integer(keys["dead_states"]), None, *rest)

    def analyze(self, *only: str, reach: Texts = (), cover: Texts = (), **limits: Unpack[Limits]) -> dict[str, Any]:
        """Run the default analyses, or those named, or "all"; and ask for markings such as "2*p + q".

        The keys are those of `netfold analyze --json`. An unknown answer is None, and "evidence" has the reasons.
        """
        text = self._native.analyze(only, _listed(reach), _listed(cover), _native.Limits(**limits))
        keys: dict[str, Any] = json.loads(text)
        for key in keys.keys() & {"states", "edges", "dead_states", "home_states"}:
            keys[key] = _integer(keys[key])
        return keys

    def unfold(self, *, max_events: int | None = None, output: Path | None = None, **limits: Unpack[Limits]) -> Prefix:
        """Build a complete prefix of the unfolding. `output` takes it as .cuf, as a net or as a picture."""
        text, warnings = self._native.unfold(max_events, output, _native.Limits(**limits))
        warn(warnings)
        keys = json.loads(text)
        return Prefix(**{field: keys.get(field) for field in Prefix.__annotations__})

    def simulate(
        self,
        *,
        steps: int | None = None,
        time: float | None = None,
        runs: int | None = None,
        probability: Texts = (),
        until: str | None = None,
        warmup: float = 0.0,
        confidence: float = 0.95,
        seed: int = 1,
        trace: bool = False,
        **limits: Unpack[Limits],
    ) -> Simulation:
        """Run the net at random, by its timing if it has any. `trace` keeps the first run.

        Each run ends after so many `steps`, at a `time`, or where the condition `until` holds. `probability` takes
        conditions such as "queue >= 5". Averages leave out the time before `warmup`.
        """
        _require_times(time=time, warmup=warmup)
        if time is not None and warmup > 0 and warmup >= time:
            raise ValueError("warmup must end before time")
        if not 0 < confidence < 1:
            raise ValueError("confidence is a number between 0 and 1")
        if runs is not None and not 1 <= runs <= 1 << 48:
            raise ValueError("runs is a number from 1 to 2**48")
        conditions = _listed(probability)
        plan = dict(steps=steps, time=time, runs=runs, warmup=warmup, confidence=confidence, seed=seed, trace=trace)
        told = self._native.simulate((conditions, until), plan, _native.Limits(**limits))
        throughput, tokens, chances = self._named(
            [list(map(Estimate._make, one)) for one in told["averages"]], conditions
        )
        reached, time_until = (spread and Estimate(*spread) for spread in told["passage"])
        counts = told["runs"], told["steps"], told["dead"]
        rest = _trace(told["trace"]), _findings(told["findings"]), told["reason"]
        return Simulation(*counts, throughput, tokens, chances, reached, time_until, *rest)

    def solve(
        self, *, probability: Texts = (), until: str | None = None, at: float | None = None, **limits: Unpack[Limits]
    ) -> Solution:
        """The measures of `simulate` from the net's Markov chain: in the long run, or `at` a time."""
        _require_times(at=at)
        conditions = _listed(probability)
        told = self._native.solve((conditions, until), at, _native.Limits(**limits))
        throughput, tokens, chances = self._named(told["averages"], conditions)
        return Solution(told["states"], told["closed_classes"], throughput, tokens, chances, *told["passage"])

    def _named(self, averages: list[list[Any]], conditions: list[str]) -> list[dict[str, Any]]:
        return [dict(zip(*pair)) for pair in zip((self.transitions, self.places, conditions), averages)]

    def convert(self, format: str, **limits: Unpack[Limits]) -> str:
        """The net as pnml, tina, lola, pep, apt, pn or prod, or its picture as svg, tikz or dot."""
        text, warnings = self._native.convert(format, None, _native.Limits(**limits))
        warn(warnings)
        return text

    def save(self, path: Path, format: str | None = None, **limits: Unpack[Limits]) -> None:
        """Write the net or its picture, atomically. The extension names the format, unless that is given."""
        warn(self._native.convert(format, path, _native.Limits(**limits))[1])

    def replay(self, run: Trace | Iterable[str], **limits: Unpack[Limits]) -> Replay:
        """Check a trace, which may be another model's, or the names of transitions in order."""
        if isinstance(run, str):
            raise TypeError("a run is a list of names; `replay_file` takes a path")
        header = ["[netfold trace 1]", '[run ""]']
        text = run._native.text() if isinstance(run, Trace) else "\n".join([*header, *map(json.dumps, run)])
        return self._replay("<run>", text, limits)[0]

    def replay_file(self, path: Path, **limits: Unpack[Limits]) -> list[Replay]:
        """Check each run of a trace file."""
        return self._replay(path, None, limits)

    def _replay(self, path: Path, text: str | None, limits: Limits) -> list[Replay]:
        runs = self._native.replay(path, text, _native.Limits(**limits))
        return [Replay(name, reason is None, reason, Trace(trace)) for name, reason, trace in runs]

    def __repr__(self) -> str:
        places, transitions = self._native.size()
        return f"<netfold.Model {self.name!r} with {places:,} places and {transitions:,} transitions>"

    def _repr_svg_(self) -> str | None:
        if sum(self._native.size()) <= _DRAWN_NODES:
            with contextlib.suppress(Error):
                return self._native.convert("svg", None, _native.Limits(timeout=_DRAWING_SECONDS))[0]
        return None


def _listed(items: Any) -> list[Any]:
    """One text or path stands for a list of one."""
    return [items] if isinstance(items, (str, os.PathLike)) else list(items)


def _integer(digits: str) -> int:
    """`int` refuses more than 4,300 digits, and the symbolic engine counts further."""
    return int(Decimal(digits))


def _require_times(**times: float | None) -> None:
    for name, time in times.items():
        if time is not None and not 0 <= time <= 1e100:
            raise ValueError(f"{name} is a time from 0 to 1e100")


def _trace(native: _native.Trace | None) -> Trace | None:
    return None if native is None else Trace(native)


def _findings(found: Iterable[tuple[str, _native.Trace | None]]) -> tuple[Finding, ...]:
    told = ((json.loads(text), _trace(trace)) for text, trace in found)
    return tuple(
        Finding(keys["kind"], keys["message"], keys["location"], int(keys["states"]), run) for keys, run in told
    )


def _answer(keys: dict[str, Any], trace: _native.Trace | None, findings: tuple[Finding, ...]) -> Answer:
    value = keys.get("value")
    return Answer(
        keys["property"],
        {"true": True, "false": False}.get(keys.get("verdict", "")),
        None if value is None else math.inf if value == "inf" else int(value),
        keys["engine"],
        keys.get("reason"),
        _trace(trace),
        tuple(keys.get("places", ())),
        tuple(keys.get("transitions", ())),
        findings,
    )
