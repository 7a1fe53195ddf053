"""Each kind of junk by itself, as fast as one client can send it. `-s` shows what it cost."""

import pytest

from tests.faults.flooding import KINDS, weather

LARGE = ("large_forged", "nested", "oversized")


@pytest.mark.parametrize("kind", KINDS)
def test_real_daemons_train_through(fleet, mosquitto, kind):
    print(kind, weather(fleet, mosquitto, [kind], 3000 if kind in LARGE else 60_000, devices=3))
