"""Verify Petri nets: can it deadlock, does this always hold, why not?

>>> import netfold
>>> answer = netfold.load("example:philosophers.net").ask("AG !deadlock")
>>> answer.holds, len(answer.trace)
(False, 3)
"""

from . import _native
from ._errors import Diagnostic, Error, InputError, LimitError, ModelWarning
from ._model import Example, Limits, Model, examples, load, read
from ._net import Net, Place, Transition
from ._pm4py import from_pm4py, to_pm4py
from ._results import Answer, Estimate, Finding, Prefix, Progress, Replay, Report, Simulation, Solution, StateSpace
from ._trace import Step, Trace

__version__ = _native.VERSION

__all__ = [
    "Answer",
    "Diagnostic",
    "Error",
    "Estimate",
    "Example",
    "Finding",
    "InputError",
    "LimitError",
    "Limits",
    "Model",
    "ModelWarning",
    "Net",
    "Place",
    "Prefix",
    "Progress",
    "Replay",
    "Report",
    "Simulation",
    "Solution",
    "StateSpace",
    "Step",
    "Trace",
    "Transition",
    "examples",
    "from_pm4py",
    "load",
    "read",
    "to_pm4py",
]
