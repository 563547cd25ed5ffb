import gc

import hypothesis
import pytest

from gamecli.certificates.needs import NotShown
from gamecli.games import lowering

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["small", "large"])
def level(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(lowering, "SMALL_SIZE", 0)
    return request.param


@pytest.fixture
def no_basins(monkeypatch):
    """For tests of other proofs, which their search would slow."""

    def give_up(*_):
        raise NotShown("basins are switched off")

    monkeypatch.setattr("gamecli.proofs.provers.basins.find_basin", give_up)


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no core waits for it at the end."""
    items.sort(key=lambda item: item.name != "test_reproduce_makes_the_whole_page")
    gc.freeze()  # or each collection would walk all that has been imported
