import pytest

from tests.month.farm import Past
from tests.web.conftest import browser, farm, page  # noqa: F401


@pytest.fixture
def past(tmp_path):
    """A farm whose gateway ran from the 4th of January to the 8th, and whose aerator stood still."""
    past = Past(tmp_path)
    past.up("2026-01-04", "2026-01-08")
    past.aerator("2026-01-04", "off")
    return past
