import itertools
import os
import shutil
import signal
import zipfile

import pandas as pd
import pytest
import wiretoll
from distributed import Client, LocalCluster, WorkerPlugin


class DieOnce(WorkerPlugin):
    """Kills the first worker that starts a third task."""

    def __init__(self, marker):
        self.marker, self.started = marker, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing"
        if self.started == 3 and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


@pytest.mark.filterwarnings("ignore::wiretoll.WiretollWarning")
def test_a_cluster_that_loses_a_worker_gives_one_machine_s_table(root, tmp_path, client):
    captures = tmp_path / "captures"
    captures.mkdir()
    sources = itertools.cycle(sorted((root / "tests/captures/handshakes").glob("*.pcap")))
    for number in range(200):
        shutil.copy(next(sources), captures / f"{number:03}.pcap")
    (captures / "077.pcap").write_text("corrupt")
    client.register_plugin(DieOnce(tmp_path / "killed"))

    files = wiretoll.fleet(f"{captures}/*.pcap", f"{tmp_path}/out", client=client, device="esp32")

    assert (tmp_path / "killed").exists()
    assert list(files.dropna(subset="error")["file"]) == [f"{captures}/077.pcap"]
    alone = wiretoll.analyze(captures, device="esp32")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), alone, check_exact=True)


def test_any_file_system_will_do_and_nothing_is_overwritten(root, tmp_path, client):
    with zipfile.ZipFile(tmp_path / "day.zip", "w") as archive:
        archive.write(root / "tests/captures/phases/tls13-20kB.pcap", "one.pcap")
    glob = f"zip://*.pcap::{tmp_path}/day.zip"
    assert list(wiretoll.fleet(glob, f"{tmp_path}/out")["connections"]) == [1]
    with pytest.raises(wiretoll.InputError, match="new folder"):
        wiretoll.fleet(glob, f"{tmp_path}/out")
    with pytest.raises(wiretoll.InputError, match="esp32"):
        wiretoll.fleet(glob, f"{tmp_path}/other", device="esp33")
