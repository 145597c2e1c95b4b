"""The analysis of many captures on a Dask cluster."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from ._frames import read_table
from ._program import InputError, LackingError, WiretollWarning, call

if TYPE_CHECKING:
    from distributed import Client
    from fsspec.core import OpenFile

_Outcome = tuple[str, int, str | None, str]


def fleet(
    glob: str | list[str],
    output: str,
    *,
    client: Client | None = None,
    storage_options: Mapping[str, Any] | None = None,
    output_options: Mapping[str, Any] | None = None,
    files_per_part: int = 8,
    **flags: object,
) -> pd.DataFrame:
    """Writes `analyze`'s table of every capture that matches into a new folder of Parquet files.

    It uses `client`, or else Dask's current one, or else a local cluster of its own. Returns a row
    for each file: its `connections`, its `error` if it is bad, and its `warnings`.
    """
    try:
        import distributed
        import fsspec
        import pyarrow  # type: ignore[import-untyped, unused-ignore]  # noqa: F401
    except ImportError as missing:
        raise LackingError(f"{missing}; add it with: pip install 'wiretoll[fleet]'") from missing
    found = fsspec.open_files(glob, "rb", **storage_options or {})
    files = sorted(found, key=lambda file: str(file.path))
    store, folder = fsspec.url_to_fs(output, **output_options or {})
    if not files:
        raise InputError(f"{glob}: no file matches; check the pattern")
    if store.exists(folder) and store.ls(folder):
        raise InputError(f"{output}: it holds files already; give a new folder")
    # A flag that is wrong would otherwise show as an error in every file.
    with tempfile.NamedTemporaryFile() as empty:
        empty.write(bytes.fromhex("d4c3b2a102000400" + "00" * 8 + "ffff000001000000"))
        empty.flush()
        probe = call("analyze", [empty.name], {**flags, "csv": True})
    if error := probe.error():
        raise error
    store.makedirs(folder, exist_ok=True)

    with contextlib.ExitStack() as stack:
        try:
            client = client or distributed.get_client()
        except ValueError:
            client = stack.enter_context(distributed.Client(dashboard_address=None))
        futures = []
        for start in range(0, len(files), files_per_part):
            part = fsspec.core.OpenFile(store, f"{folder}/part-{start:09}.parquet", "wb")
            batch = files[start : start + files_per_part]
            futures.append(client.submit(_write_part, batch, part, probe.out, flags, pure=False))
        outcomes = [outcome for batch in client.gather(futures) for outcome in batch]

    table = pd.DataFrame(outcomes, columns=["file", "connections", "error", "warnings"])
    if bad := int(table["error"].notna().sum()):
        message = f"{bad} of {len(table)} files could not be read whole; see the error column"
        warnings.warn(message, WiretollWarning, stacklevel=2)
    return table


def _write_part(
    files: list[OpenFile], part: OpenFile, header: bytes, flags: Mapping[str, object]
) -> list[_Outcome]:
    """A part's name depends on its files alone, so that a task which is run again replaces it."""
    tables, outcomes = [], []
    for file in files:
        rows, error, doubts = _analyze(file, flags)
        table = read_table(rows or header)
        table.insert(0, "file", pd.Series([file.path] * len(table), dtype="string"))
        tables.append(table)
        outcomes.append((file.path, len(table), error, doubts))
    with part as out:
        pd.concat(tables, ignore_index=True).to_parquet(out, index=False)
    return outcomes


def _analyze(file: OpenFile, flags: Mapping[str, object]) -> tuple[bytes, str | None, str]:
    with tempfile.NamedTemporaryFile() as copy:
        is_local = "file" in file.fs.protocol
        if not is_local:
            try:
                with file as remote:
                    shutil.copyfileobj(remote, copy)
            except OSError as error:
                return b"", f"{file.path}: {error}", ""
            copy.flush()
        path = file.path if is_local else copy.name
        ran = call("analyze", [path], {**flags, "csv": True, "threads": 1})
    problem = ran.error()
    if problem and not isinstance(problem, InputError):
        raise problem
    message = str(problem).replace(path, file.path) if problem else None
    return ran.out, message, "; ".join(ran.warnings())
