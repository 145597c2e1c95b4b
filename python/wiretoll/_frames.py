"""The commands that give one table."""

from __future__ import annotations

import io
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ._program import PathLike, WiretollWarning, call

_WORDS = "file transport client server security version cipher_suite group sni protocol basis"
_FLAGS = "resumed mutual truncated"
_PLAN_FIGURES = "battery_days battery_days_low battery_days_high delivered latency_s"
_PLAN_KINDS = {**dict.fromkeys(_PLAN_FIGURES.split(), "float64"), "bytes_per_month": "Int64"}


def read_table(text: bytes) -> pd.DataFrame:
    """Types follow the names, so that they are the same even where a column is empty."""

    def kind(name: str) -> str:
        if name in _WORDS.split():
            return "string"
        if name in _FLAGS.split():
            return "boolean"
        figure = name.removesuffix("_low").removesuffix("_high")
        return "float64" if figure.endswith(("_s", "_j", "_w", "_a", "_c")) else "Int64"

    names = text.split(b"\n", 1)[0].decode().split(",")
    return _read_csv(text, {name: kind(name) for name in names})


def _read_csv(text: bytes, kinds: Mapping[str, str]) -> pd.DataFrame:
    return pd.read_csv(
        io.BytesIO(text),
        dtype=dict(kinds),
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )


def analyze(path: PathLike | Sequence[PathLike], **flags: object) -> pd.DataFrame:
    """A row for each connection, as `wiretoll analyze --csv` gives it.

    A folder or a list adds a `file` column. A bad file among them is then only a warning.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    ran = call("analyze", paths, {**flags, "csv": True})
    if ran.out.startswith(b"file,") and ran.code == 2:
        warnings.warn(str(ran.error()), WiretollWarning, stacklevel=2)
        ran.code = 0
    return read_table(ran.checked())


def power(path: PathLike, **flags: object) -> pd.DataFrame:
    """A row for each wake-up of a trace. The figures of the whole trace are in its `attrs`."""
    summary = json.loads(call("power", [path], {**flags, "json": True}).checked())
    names = ["start_s", "duration_s", "energy_j", "charge_c", "peak_a", "peak_w"]
    events = pd.DataFrame(summary.pop("events"), columns=[*names, "truncated"])
    events = events.astype({**dict.fromkeys(names, "float64"), "truncated": "boolean"})
    events.attrs = summary
    return events


def accuracy(path: PathLike | None = None, **flags: object) -> pd.DataFrame:
    """A row for each measurement, with its prediction. The summary is in its `attrs`."""
    paths = [] if path is None else [path]
    result = json.loads(call("accuracy", paths, {**flags, "json": True}).checked())
    rows = pd.DataFrame(result.pop("rows"))
    rows = rows.astype(dict.fromkeys(["measured", "predicted", "low", "high", "factor"], "float64"))
    rows.attrs = result
    return rows


def run(
    study: PathLike,
    output: PathLike | None = None,
    *,
    retry_failed: bool = False,
    **settings: object,
) -> pd.DataFrame:
    """Runs a study, and returns its summary as `load` does. Other keywords set a study's keys."""
    flags = {"output": output, "set": settings, "retry_failed": retry_failed, "json": True}
    ran = call("run", [study], flags)
    return load(json.loads(ran.checked())["folder"])


def plan(
    name_or_file: PathLike, output: PathLike | None = None, **settings: object
) -> pd.DataFrame:
    """Runs a plan, and returns a row for each option. Other keywords set the plan's keys.

    Each cause is a column, like `energy_j_per_day.tail`. The rest of the answer is in `attrs`.
    """
    ran = call("plan", [name_or_file], {"output": output, "set": settings, "json": True})
    answer = json.loads(ran.checked())
    options = pd.json_normalize(answer.pop("options"))
    options = options.astype({**_PLAN_KINDS, "name": "string", "ruled_out": "string"})
    options.insert(1, "pick", [name == answer["pick"] for name in options["name"]])
    # The many keys of a study would hide the figures.
    keys = [name for name in options if str(name).startswith(("params.", "settings."))]
    options = options[[name for name in options if name not in keys] + keys]
    options.attrs = answer
    return options


def load(
    folder: PathLike,
    *,
    trials: bool = False,
    device: str | None = None,
    set: Mapping[str, object] | None = None,
) -> pd.DataFrame:
    """A result folder's `summary.csv`, or with `trials` a row for each of those.

    `device` prices the summary on another profile, and `set` under other settings.
    `attrs["folder"]` names the folder.
    """
    summary = call("report", [folder], {"device": device, "set": set, "csv": True}).checked()
    if trials:
        table = pd.json_normalize(_read_trials(Path(folder) / "trials.jsonl"))
    else:
        table = _read_csv(summary, {"case": "string", "version": "string", "basis": "string"})
    table.attrs = {"folder": os.fspath(folder)}
    return table


def _read_trials(path: Path) -> list[dict[str, Any]]:
    """Each trial once, as the program counts them: a later line replaces only one that is not ok."""
    trials: dict[tuple[int, int], dict[str, Any]] = {}
    for line in path.read_bytes().splitlines():
        try:
            trial = json.loads(line)
        except ValueError:
            # The program has read this file, so the line is empty or is still being written.
            continue
        key = (trial["variant"], trial["repeat"])
        if key not in trials or trials[key]["status"] != "ok":
            trials[key] = trial
    return list(trials.values())
