from pathlib import Path

import pytest
import wiretoll


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    return wiretoll.run("quickstart", folder, repeats=2, size=["1 kB", "2 kB"], mutual=True)
