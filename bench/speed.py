"""Times wiretoll beside its peers, on inputs that it builds once in target/bench.

usage: python bench/speed.py [SCALE]

It needs a release build, GNU time, tshark, tcptrace, and the Python packages polars and pandas.
With a SCALE, the inputs are that many times as large, and only wiretoll and cat are run.
"""

from __future__ import annotations

import subprocess
import sys
import time
from pathlib import Path

import inputs

TARGET = Path(__file__).parent.parent / "target"
WIRETOLL = str(TARGET / "release/wiretoll")
TSHARK = (
    "tshark -n -T fields -e tcp.stream -e frame.len -e tls.record.content_type "
    "-e tls.record.opaque_type -e tls.record.length -r"
)
SUM = "(t['Current (mA)'] * t['Time (s)'].diff()).sum()"


def measure(command: list[str], runs: int) -> tuple[float, float]:
    """The best time of some runs in seconds, and the peak memory in MB."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%M", *command]
        ran = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        times.append(time.perf_counter() - began)
    return min(times), int(ran.stderr.split()[-1]) * 1024 / 1e6


def frame_sum(library: str, trace: str) -> list[str]:
    return [sys.executable, "-c", f"import {library}; t = {library}.read_csv({trace!r}); {SUM}"]


def main(scale: float) -> None:
    folder = TARGET / "bench" / f"x{scale:g}"
    names = ["bulk.pcap", "bulk.keylog", "short.pcap", "metered.pcap", "trace.csv"]
    bulk, keys, short, metered, trace = (str(folder / name) for name in names)
    if not Path(trace).exists():
        folder.mkdir(parents=True, exist_ok=True)
        inputs.multiply(Path(bulk), 500 * scale, "phases/tls*")
        inputs.multiply(Path(short), 300 * scale, "handshakes/*")
        inputs.metered_run(Path(metered), Path(trace), int(30e6 * scale))
    tshark, tcptrace, power = TSHARK.split(), ["tcptrace", "-n", "-l"], ["power", trace]
    volts, with_keys = ["--voltage", "3.3"], [*tshark, bulk, "-o", f"tls.keylog_file:{keys}"]
    jobs = [
        (bulk, ["analyze", bulk], {"tshark": [*tshark, bulk], "tcptrace": [*tcptrace, bulk]}),
        (short, ["analyze", short], {"tshark": [*tshark, short], "tcptrace": [*tcptrace, short]}),
        (bulk, ["analyze", bulk, "--keylog", keys], {"tshark": with_keys}),
        (trace, [*power, *volts], {name: frame_sum(name, trace) for name in ["polars", "pandas"]}),
        (trace, ["analyze", metered, "--power", trace, *volts], {}),
    ]
    for file, arguments, peers in jobs:
        seconds, megabytes = measure([WIRETOLL, *arguments, "--json"], 5)
        floor, _ = measure(["cat", file], 5)
        print(" ".join(Path(word).name for word in arguments))
        print(f"  wiretoll {seconds:.2f} s, {megabytes:.0f} MB, {seconds / floor:.1f} times cat")
        for name, command in peers.items() if len(sys.argv) == 1 else []:
            theirs, memory = measure(command, 1 if name == "tshark" else 3)
            print(f"  {name} {theirs:.2f} s, {memory:.0f} MB: {theirs / seconds:.1f} times as long")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
