"""Cycles of garbage, such as paho leaves for each message, do not pile up in a daemon."""

import sys

from tests.support.fleets import run

DAEMON = """
import sys
from argparse import Namespace
from fedmq_core.command_line import run

def litter(_):
    most = before = sys.getallocatedblocks()
    for _ in range(30_000):
        cycle = []
        cycle.append(cycle)
        most = max(most, sys.getallocatedblocks())
    print(most - before)

run(Namespace(function="__main__:litter", daemon=True))
"""


def test_a_daemon_holds_few_cycles_of_garbage_at_once():
    assert int(run(sys.executable, "-c", DAEMON).stdout) < 10_000
