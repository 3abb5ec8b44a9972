import pytest

from gateway.forecast.bundle import STARTER, load_bundle


@pytest.fixture(scope="session")
def starter():
    return load_bundle(STARTER)
