"""What answers cost a device, worked out afresh from the papers and not by the product's code."""

import math
from collections import defaultdict
from functools import cache

import numpy as np

from tests.faults.schedules.logbooks import ROWS

ROUNDING = 1 + 1e-9
WHOLE_DEVICE = ROWS  # the account after those of the readings


class Spending:
    """Of one device: a rho and a pure epsilon, for each reading and for the device as a whole."""

    def __init__(self):
        self.by_job = defaultdict(lambda: np.zeros((ROWS + 1, 2)))

    def add(self, job, guarantee, spend, readings):
        # Bun and Steinke 2016, Proposition 1.4.
        cost = (spend**2 / 2, spend) if guarantee["mechanism"] == "laplace" else (spend, math.inf)
        self.by_job[job][np.append(readings, guarantee["unit"] == "device")] += cost

    @property
    def lifetime(self):
        return sum(self.by_job.values(), np.zeros((ROWS + 1, 2)))


def is_within(costs, epsilon, delta):
    """Either measure may show it."""
    return bool((costs <= ROUNDING * np.array([most_rho(epsilon, delta), epsilon])).any(-1).all())


@cache
def most_rho(epsilon, delta):
    """Canonne, Kamath and Steinke 2020, Corollary 13, at the best order."""
    order = 1 + np.geomspace(0.01, 1000, 500_000)
    room = epsilon - (math.log(1 / delta) - np.log(order)) / (order - 1) - np.log(1 - 1 / order)
    return (room / order).max()
