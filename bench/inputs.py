"""Builds the benchmark's captures and trace from the small captures in tests/."""

from __future__ import annotations

import heapq
import itertools
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

FIXTURES = Path(__file__).parent.parent / "tests/captures"
FILE_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262_144, 1)
RECORD = struct.Struct("<IIII")
SOURCE, DESTINATION = 26, 30
EPOCH_US = 1_700_000_000_000_000
SAMPLE_RATE = 100_000

Packet = tuple[int, bytes]


def read_template(path: Path) -> list[Packet]:
    data, at, packets = path.read_bytes(), len(FILE_HEADER), []
    while at < len(data):
        seconds, micros, length, _ = RECORD.unpack_from(data, at)
        at += RECORD.size + length
        packets.append((seconds * 1_000_000 + micros, data[at - length : at]))
    return [(time - packets[0][0], frame) for time, frame in packets]


def copy_of(template: list[Packet], number: int, start_us: int) -> Iterator[Packet]:
    """The same exchange from another client address, at another time."""
    client, address = template[0][1][SOURCE : SOURCE + 4], (0x0A000001 + number).to_bytes(4, "big")
    for time, frame in template:
        at = SOURCE if frame[SOURCE : SOURCE + 4] == client else DESTINATION
        yield EPOCH_US + start_us + time, frame[:at] + address + frame[at + 4 :]


def write_capture(path: Path, copies: Iterable[Iterator[Packet]]) -> None:
    with path.open("wb") as file:
        file.write(FILE_HEADER)
        for time, frame in heapq.merge(*copies, key=lambda packet: packet[0]):
            file.write(RECORD.pack(*divmod(time, 1_000_000), len(frame), len(frame)) + frame)


def multiplied(path: Path, pattern: str, megabytes: float = 0, packets: float = 0) -> Path:
    """A copy starts every millisecond, so that hundreds of connections are open at once.

    It has about that many megabytes or packets, and is left as it is if it is there already.
    """
    key_log = path.with_suffix(".keylog")
    if key_log.exists():
        return path
    sources = sorted(FIXTURES.glob(pattern + ".pcap"))
    templates = [read_template(source) for source in sources]
    rounds = megabytes * 1e6 / sum(source.stat().st_size for source in sources)
    rounds += packets / sum(len(template) for template in templates)
    numbered = zip(range(int(rounds * len(sources))), itertools.cycle(templates))
    write_capture(path, (copy_of(template, number, number * 1000) for number, template in numbered))
    keys = sorted(FIXTURES.glob(pattern + ".keylog"))
    key_log.write_text("".join(key.read_text() for key in keys))
    return path


def metered_run(capture: Path, trace: Path, rows: int) -> None:
    """Connections at irregular times, and a noisy trace that rises with their packets."""
    random, template = np.random.default_rng(1), read_template(FIXTURES / "phases/tls13-20kB.pcap")
    starts = np.cumsum(random.uniform(1, 6, rows // SAMPLE_RATE))
    starts = starts[starts < rows / SAMPLE_RATE - 10]
    write_capture(capture, (copy_of(template, 0, int(start * 1e6)) for start in starts))
    milliamps = random.normal(5, 0.2, rows)
    for start in starts + 3.2:
        end = start + template[-1][0] / 1e6 + 0.1
        milliamps[int(start * SAMPLE_RATE) : int(end * SAMPLE_RATE)] += 30
        for time, _ in template:
            first = int((start + time / 1e6) * SAMPLE_RATE)
            milliamps[first : first + SAMPLE_RATE // 500] = 150
    table = pl.DataFrame({"Time (s)": np.arange(rows) / SAMPLE_RATE, "Current (mA)": milliamps})
    table.write_csv(trace, float_precision=5)
