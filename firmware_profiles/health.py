"""Whether a Pi is fit for heavy work, as its kernel reports it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

SENSORS = Path("/sys/class/hwmon")
HOT_CELSIUS = 80  # where a Pi starts to throttle itself

Ailment = Literal["too_hot", "low_voltage"]


def ailment() -> Ailment | None:
    for sensor in sorted(SENSORS.glob("hwmon*")):
        with suppress(OSError, ValueError):
            name = (sensor / "name").read_text().strip()
            if name == "rpi_volt" and int((sensor / "in0_lcrit_alarm").read_text()):
                return "low_voltage"
            if (
                name == "cpu_thermal"
                and int((sensor / "temp1_input").read_text()) >= 1000 * HOT_CELSIUS
            ):
                return "too_hot"
    return None
