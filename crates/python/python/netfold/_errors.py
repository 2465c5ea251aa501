"""Exceptions and warnings."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple


class Diagnostic(NamedTuple):
    """One thing that is wrong. Lines and columns count from 1."""

    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    help: str | None = None


class Error(Exception):
    """A request that gave no result."""


class InputError(Error, ValueError):
    """A model, a property or a request is wrong. The attributes are those of the first of its `diagnostics`."""

    def __init__(self, text: str, diagnostics: Iterable[tuple[Any, ...]] = ()) -> None:
        super().__init__(text)
        self.diagnostics = [Diagnostic(*fields) for fields in diagnostics] or [Diagnostic(text)]
        self.message, self.file, self.line, self.column, self.help = self.diagnostics[0]


class LimitError(Error):
    """A limit came before there was anything to report, or an unknown answer was used as true or false."""


class ModelWarning(UserWarning):
    """The input is usable, but something in it is doubtful or was lost."""


def warn(messages: Iterable[str], depth: int = 1) -> None:
    """Warn at the user's line, which is `depth` calls above the caller."""
    for message in messages:
        warnings.warn(message, ModelWarning, stacklevel=2 + depth)
