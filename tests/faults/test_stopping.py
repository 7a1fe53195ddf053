"""A request to stop is a clean stop, wherever it lands."""

import subprocess
import sys

import pytest

PROGRAM = """
import signal, sqlite3, sys
from argparse import Namespace
from fedmq_core.command_line import run

def command(_):
    database = sqlite3.connect(":memory:")
    database.create_function("stop", 0, lambda: signal.raise_signal(signal.Signals[sys.argv[1]]))
    database.execute("SELECT stop()")

run(Namespace(function="__main__:command", daemon=True))
"""


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_inside_a_callback_of_sqlite(stop):
    ended = subprocess.run([sys.executable, "-c", PROGRAM, stop], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
