import pytest
import wiretoll

PLAN = """
device = "nrf9160"
link = "lte-m"
protocol = "coap"

[[traffic]]
name = "position"
up = "120 B"
every = "6 h"

[[load]]
name = "gnss"
current = "44 mA"
time = "5 s"
every = "15 min"

[[case]]
name = "plain"
security = "none"

[[case]]
name = "dtls"
security = "dtls"
certificate = "psk"
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "tag.toml").write_text(PLAN)
    return tmp_path / "tag.toml"


def test_a_plan_has_a_row_for_each_option(file, tmp_path):
    options = wiretoll.plan(file, tmp_path / "out")
    assert dict(zip(options["name"], options["pick"], strict=True)) == {
        "dtls": True,
        "plain": False,
    }
    # 44 mA at 3.7 V for 5 s, 96 times a day.
    assert list(options["energy_j_per_day.gnss"]) == pytest.approx([78.144] * 2)
    drain = options.filter(regex=r"^energy_j_per_day\.").sum(axis="columns")
    # The profile's cell has 2,000 mAh at 3.7 V.
    assert list(options["battery_days"]) == pytest.approx(list(2.0 * 3.7 * 3600 / drain))
    assert options.attrs["pick"] == "dtls" and (tmp_path / "out/report.html").is_file()


def test_keywords_set_a_plan_s_keys(file, tmp_path):
    options = wiretoll.plan(file, tmp_path / "out", data_cap="1 kB")
    assert not options["pick"].any() and options["ruled_out"].notna().all()
    with pytest.raises(wiretoll.InputError, match="data_cap"):
        wiretoll.plan(file, tmp_path / "other", data_capp="1 MB")
