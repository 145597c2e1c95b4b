"""Times wiretoll beside its peers, on inputs that it builds once in target/bench.

usage: python bench/speed.py [SCALE]

It needs a release build, GNU time, tshark, tcptrace, the Python packages polars and pandas, and
6 GB of disk. With a SCALE, the inputs are that many times as large, and only wiretoll and cat are
run.
"""

from __future__ import annotations

import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import inputs

TARGET = Path(__file__).parent.parent / "target"
WIRETOLL = str(TARGET / "release/wiretoll")
TSHARK = (
    "tshark -n -T fields -e tcp.stream -e frame.len -e tls.record.content_type "
    "-e tls.record.opaque_type -e tls.record.length -r"
)
SUM = "(t['Current (mA)'] * t['Time (s)'].diff()).sum()"
# TLS 1.0 with nothing after the handshake, one-way and mutual.
BARE_HANDSHAKES = "handshakes/kx-tls10-*DHE_*"
# The smallest packets among the captures, so that 20 million of them fit a disk.
SMALL_PACKETS = "handshakes/tls12-psk"


@dataclass
class Measured:
    seconds: float
    megabytes: float


@dataclass
class Job:
    file: Path
    arguments: list[str]
    peers: dict[str, list[str]] = field(default_factory=dict)


def measure(command: list[str], runs: int) -> Measured:
    """The best time of some runs, and the peak memory."""
    times, peaks = [], []
    for _ in range(runs):
        began = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", *command]
        ran = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        times.append(time.perf_counter() - began)
        peaks.append(int(ran.stderr.split()[-1]) * 1024 / 1e6)
    return Measured(min(times), max(peaks))


def capture_job(capture: Path) -> Job:
    tshark, tcptrace = [*TSHARK.split(), str(capture)], ["tcptrace", "-n", "-l", str(capture)]
    return Job(capture, ["analyze", str(capture)], {"tshark": tshark, "tcptrace": tcptrace})


def frame_sum(library: str, trace: Path) -> list[str]:
    program = f"import {library}; t = {library}.read_csv({str(trace)!r}); {SUM}"
    return [sys.executable, "-c", program]


def jobs(folder: Path, scale: float) -> list[Job]:
    bulk = inputs.multiplied(folder / "bulk.pcap", "phases/tls*", megabytes=500 * scale)
    short = inputs.multiplied(folder / "short.pcap", "handshakes/*", megabytes=300 * scale)
    bare = inputs.multiplied(folder / "bare.pcap", BARE_HANDSHAKES, megabytes=300 * scale)
    keys = bulk.with_suffix(".keylog")
    metered, trace = folder / "metered.pcap", folder / "trace.csv"
    if not trace.exists():
        inputs.metered_run(metered, trace, int(30e6 * scale))
    volts = ["--voltage", "3.3"]
    with_keys = [*TSHARK.split(), str(bulk), "-o", f"tls.keylog_file:{keys}"]
    frames = {name: frame_sum(name, trace) for name in ["polars", "pandas"]}
    return [
        capture_job(bulk),
        capture_job(bare),
        capture_job(short),
        Job(bulk, ["analyze", str(bulk), "--keylog", str(keys)], {"tshark": with_keys}),
        Job(trace, ["power", str(trace), *volts], frames),
        Job(trace, ["analyze", str(metered), "--power", str(trace), *volts]),
    ]


def compare(job: Job, with_peers: bool) -> None:
    ours = measure([WIRETOLL, *job.arguments, "--json"], 5)
    over_cat = ours.seconds / measure(["cat", str(job.file)], 5).seconds
    print(" ".join(Path(word).name for word in job.arguments))
    print(f"  wiretoll {ours.seconds:.2f} s, {ours.megabytes:.0f} MB, {over_cat:.1f} times cat")
    for name, command in job.peers.items() if with_peers else []:
        theirs = measure(command, 1 if name == "tshark" else 3)
        ratio = theirs.seconds / ours.seconds
        print(
            f"  {name} {theirs.seconds:.2f} s, {theirs.megabytes:.0f} MB: {ratio:.1f} times as long"
        )


def price_long_captures(folder: Path, scale: float) -> None:
    """What a price adds to the memory, and how its time grows with the packets."""
    seconds = []
    for millions in [2, 20]:
        path = folder / f"{millions}-million.pcap"
        capture = inputs.multiplied(path, SMALL_PACKETS, packets=millions * 1e6 * scale)
        analyze = [WIRETOLL, "analyze", str(capture), "--json"]
        plain, priced = measure(analyze, 2), measure([*analyze, "--device", "nrf9160"], 2)
        seconds.append(priced.seconds)
        print(f"analyze {capture.name}\n  wiretoll {plain.seconds:.2f} s, {plain.megabytes:.0f} MB")
        added = priced.megabytes - plain.megabytes
        print(f"  with --device nrf9160 {priced.seconds:.2f} s, {added:+.0f} MB")
    print(f"  ten times the packets take {seconds[1] / seconds[0]:.1f} times as long")


def main() -> None:
    has_scale = len(sys.argv) > 1
    scale = float(sys.argv[1]) if has_scale else 1
    folder = TARGET / "bench" / f"x{scale:g}"
    folder.mkdir(parents=True, exist_ok=True)
    for job in jobs(folder, scale):
        compare(job, with_peers=not has_scale)
    price_long_captures(folder, scale)


if __name__ == "__main__":
    main()
