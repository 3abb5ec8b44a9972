import pytest

from gateway.core import chemistry


@pytest.mark.parametrize(
    ("temp", "salinity", "table"), [(10, 0, 11.287), (20, 0, 9.091), (30, 0, 7.558), (30, 20, 6.772)]
)
def test_saturation_matches_garcia_and_gordon(temp, salinity, table):
    assert chemistry.saturation(temp, salinity) == pytest.approx(table, abs=0.003)


def test_saturation_falls_with_altitude():
    assert chemistry.saturation(25, 0, chemistry.pressure_at(1500)) == pytest.approx(6.85, abs=0.01)


@pytest.mark.parametrize(
    ("temp", "ph", "table"), [(20, 7, 0.0039), (26, 8, 0.0574), (30, 8, 0.0743), (30, 8.4, 0.1678)]
)
def test_unionised_fraction_matches_emersons_table(temp, ph, table):
    assert chemistry.unionised_fraction(temp, ph) == pytest.approx(table, abs=1e-4)
