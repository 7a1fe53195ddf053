"""A request to stop is a clean stop, wherever it lands."""

import subprocess
import sys

import pytest

PROGRAM = """
import contextlib, signal, sqlite3, sys, time
from argparse import Namespace
from fedmq_core.command_line import INSIST_SECONDS, run

def stop():
    signal.raise_signal(signal.Signals[sys.argv[1]])

def in_a_callback_of_sqlite():
    database = sqlite3.connect(":memory:")
    database.create_function("stop", 0, stop)
    database.execute("SELECT stop()")

def where_it_is_swallowed():
    with contextlib.suppress(BaseException):
        stop()
    time.sleep(30)
    sys.exit("it went on")

def command(_):
    try:
        globals()[sys.argv[2]]()
    finally:
        time.sleep(1.5 * INSIST_SECONDS)
        print("tidied up")

run(Namespace(function="__main__:command", daemon=True))
"""


@pytest.mark.parametrize("place", ["in_a_callback_of_sqlite", "where_it_is_swallowed"])
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_it_ends_the_command_and_lets_it_tidy_up(stop, place):
    command = [sys.executable, "-c", PROGRAM, stop, place]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "tidied up\n", "")
