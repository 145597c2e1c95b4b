import json
import subprocess
import sys

import pandas as pd
import pytest
import wiretoll


def test_analyze_has_the_figures_that_tshark_gave(root):
    folder = root / "tests/captures/phases"
    table = wiretoll.analyze(folder)
    for line in (folder / "expected.jsonl").read_text().splitlines():
        expected = json.loads(line)
        phases = expected["connections"][0]["phases"]
        row = table[table["file"].str.endswith(expected["file"])].iloc[0]
        assert row["handshake.bytes_down"] == phases["handshake"]["bytes_down"]
    priced = wiretoll.analyze(folder / "tls13-20kB.pcap", device="esp32", port=[443, 4433, 8443])
    assert "file" not in priced and priced["data.energy_j"].iloc[0] > 0


def test_settings_are_a_mapping(root):
    def joules(**keys):
        capture = root / "tests/captures/phases/tls13-20kB.pcap"
        return wiretoll.analyze(capture, device="nrf9160", set=keys)["data.energy_j"].iloc[0]

    loud = joules(network={"tx_power": "23 dBm", "rai": True})
    assert loud == joules(**{"network.tx_power": "23 dBm", "network.rai": True})
    assert loud > joules(network={"tx_power": "0 dBm", "rai": True})


def test_errors_carry_the_command_line_s_message(root, tmp_path):
    with pytest.raises(wiretoll.InputError, match="missing.pcap: .*check the path"):
        wiretoll.analyze(tmp_path / "missing.pcap")
    with pytest.raises(wiretoll.InputError, match='did you mean "size"'):
        wiretoll.run("quickstart", tmp_path, siez="1 kB")
    with pytest.warns(wiretoll.WiretollWarning, match="missing.pcap"):
        assert len(wiretoll.analyze(["missing.pcap", root / "tests/captures/phases"])) > 0


def test_power_gives_the_wake_ups(tmp_path):
    rows = [f"{ms / 1000},{100 if 400 <= ms < 600 else 1}" for ms in range(1000)]
    (tmp_path / "trace.csv").write_text("\n".join(["time (s),current (mA)", *rows]))
    events = wiretoll.power(tmp_path / "trace.csv", voltage=2)
    assert list(events["energy_j"]) == pytest.approx([0.1 * 2 * 0.2], rel=0.02)
    assert events.attrs["samples"] == 1000


def test_run_and_load_give_the_summary_and_the_trials(results):
    folder = results.attrs["folder"]
    assert list(results.columns) == list(pd.read_csv(f"{folder}/summary.csv").columns)
    trials = wiretoll.load(folder, trials=True)
    means = trials.groupby(["case", "params.size"])["bytes_down"].mean()
    rows = results[results["metric"] == "bytes_down"].set_index(["case", "size"])["mean"]
    assert dict(rows) == dict(means)


def test_each_interval_is_in_the_summary_and_in_the_trials(tmp_path):
    study = tmp_path / "day.toml"
    study.write_text("lab = 'sim'\nrepeats = 1\nprotocol = 'coap'\nsize = '100 B'\nrtt = '1 s'")
    results = wiretoll.run(study, tmp_path / "out", requests=3, interval="15 min")
    assert results.set_index("metric")["mean"]["per_interval.period_s"] == pytest.approx(901)
    trials = wiretoll.load(tmp_path / "out", trials=True)
    assert list(trials["per_interval.period_s"]) == pytest.approx([901])


def test_the_example_draws_its_figure(root, tmp_path):
    example = root / "python/examples/file_sizes.py"
    subprocess.run([sys.executable, example, tmp_path / "figure.png", "2"], check=True)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_a_repeated_line_is_one_trial_and_failed_ones_can_be_retried(tmp_path):
    study, meter, folder = tmp_path / "mine.toml", tmp_path / "meter.sh", tmp_path / "out"
    study.write_text(f"repeats = 2\nsize = '1 kB'\nrest = '100 ms'\nmeter = 'sh {meter}'")
    meter.write_text("exit 1")
    with pytest.warns(wiretoll.WiretollWarning), pytest.raises(wiretoll.CheckFailed):
        wiretoll.run(study, folder)
    failures = (folder / "trials.jsonl").read_text()
    meter.write_text("while :; do echo 0.25; sleep 0.01; done")
    wiretoll.run(study, folder, retry_failed=True)
    (folder / "trials.jsonl").write_text(2 * (failures + (folder / "trials.jsonl").read_text()))
    assert list(wiretoll.load(folder, trials=True)["status"]) == ["ok", "ok"]


def test_accuracy_has_a_row_for_each_measurement(root):
    rows = wiretoll.accuracy(root / "measurements/further.toml")
    assert list(rows["measured"]) == [0.498, 0.249]
    assert (rows["low"] < rows["predicted"]).all() and rows.attrs["summary"]["rows"] == 2
