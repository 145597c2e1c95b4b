"""Finds the program, runs it, and turns its exit codes into exceptions."""

from __future__ import annotations

import functools
import importlib.metadata
import os
import shutil
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

PathLike = str | os.PathLike[str]


class WiretollError(Exception):
    """Carries the command line's message."""


class CheckFailed(WiretollError):
    """A trial failed. The others are in the result folder, for `load`."""


class InputError(WiretollError, ValueError):
    """Bad usage or input."""


class LackingError(WiretollError):
    """This machine lacks something."""


class WiretollWarning(UserWarning):
    """A doubt about the figures."""


@functools.cache
def program() -> str:
    """The one that was installed with this package, which need not be on the path."""
    try:
        files = importlib.metadata.files("wiretoll") or []
    except importlib.metadata.PackageNotFoundError:
        files = []
    own = (str(file.locate()) for file in files if file.name == "wiretoll")
    found = os.environ.get("WIRETOLL_PROGRAM") or next(own, None) or shutil.which("wiretoll")
    if found is None:
        raise LackingError("the wiretoll program was not found; reinstall it with pip")
    return found


@dataclass
class Ran:
    code: int
    out: bytes
    messages: list[str]

    def error(self) -> WiretollError | None:
        if self.code == 0:
            return None
        lines = [line for line in self.messages if line.startswith("error: ")] or self.messages
        kind = {1: CheckFailed, 2: InputError, 3: LackingError}.get(self.code, WiretollError)
        text = "\n".join(line.removeprefix("error: ") for line in lines)
        return kind(text or f"wiretoll ended with status {self.code}")

    def warnings(self) -> list[str]:
        return [line[9:] for line in self.messages if line.startswith("warning: ")]

    def checked(self) -> bytes:
        for doubt in self.warnings():
            warnings.warn(doubt, WiretollWarning, stacklevel=3)
        if error := self.error():
            raise error
        return self.out


def as_settings(keys: Mapping[str, object], prefix: str = "") -> list[str]:
    """The values of `--set`. A mapping within gives dotted keys."""

    def text(value: object) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(text, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    settings = []
    for key, value in keys.items():
        if isinstance(value, Mapping):
            settings += as_settings(value, f"{prefix}{key}.")
        else:
            settings.append(f"{prefix}{key}={text(value)}")
    return settings


def call(command: str, inputs: Sequence[PathLike], flags: Mapping[str, object]) -> Ran:
    line = [program(), command]
    for name, given in flags.items():
        flag = "--" + name.replace("_", "-")
        values = as_settings(given) if isinstance(given, Mapping) else given
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is not None and value is not False:
                line.append(flag if value is True else f"{flag}={value}")
    line += ["--", *(os.fspath(path) for path in inputs)]
    ran = subprocess.run(
        line, capture_output=True, env={**os.environ, "NO_COLOR": "1"}, check=False
    )
    return Ran(ran.returncode, ran.stdout, ran.stderr.decode(errors="replace").splitlines())
