"""Every fault of a sensor, under every strategy."""

import pytest

from tests.faults.sensors import ALL_SENSORS, FAULTS, LABEL, ONE_SENSOR, points_lost

faults = pytest.mark.parametrize("fault", FAULTS)
privacy = pytest.mark.parametrize("private", [True, False])
places = pytest.mark.parametrize(
    ("measured", "columns"),
    [(False, ONE_SENSOR), (False, ALL_SENSORS), (True, ONE_SENSOR), (True, LABEL)],
    ids=["classes-one", "classes-all", "measured-one", "measured-label"],
)


@faults
@places
@privacy
@pytest.mark.parametrize(("bad", "size"), [(1, 10), (2, 10), (1, 5)])
def test_the_default_loses_under_two_points(fault, measured, columns, private, bad, size):
    assert points_lost(fault, columns, bad, size, measured, private, "auto") < 2


@pytest.mark.parametrize("fault", ["frozen high", "stuck at 65535", "spikes", "times 1000"])
@places
@privacy
@pytest.mark.parametrize("strategy", ["fedavg", "fedprox", "fedadam"])
def test_fedavg_and_its_kin_lose_under_two_points(fault, measured, columns, private, strategy):
    runs = 9 if (strategy, private, measured) == ("fedadam", True, True) else 1  # they vary by 5
    assert points_lost(fault, columns, 1, 5, measured, private, strategy, runs) < 2
