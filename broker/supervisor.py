"""Runs Mosquitto for one fleet, and has it follow each change of logins and certificate."""

import ctypes
import logging
import os
import pwd
import resource
import shutil
import signal
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NoReturn

from broker.mosquitto import TUNING, Listener
from fedmq_core.errors import UserError
from fedmq_core.files import write_file
from fedmq_core.systemd.notify import systemd

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
PROBE_SECONDS, HUNG_SECONDS = 30, 120
_PR_SET_PDEATHSIG = 1


def mosquitto_program() -> str:
    search = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"])
    if not (program := shutil.which("mosquitto", path=search)):
        raise UserError("Mosquitto is not installed. Run: sudo apt install mosquitto")
    return program


def supervise(listener: Listener, has_changed: Callable[[], bool]) -> NoReturn:
    """`has_changed` brings the listener's files up to date. Runs until KeyboardInterrupt."""
    _check_free(listener)
    has_changed()
    write_file(listener.folder / "mosquitto.conf", _configuration(listener))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # each device takes one
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**16), most_files))
    process = subprocess.Popen(
        [mosquitto_program(), "-c", "mosquitto.conf"],
        cwd=listener.folder,
        env={key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"},
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        preexec_fn=_end_with_parent,
    )
    relay = threading.Thread(target=_relay, args=[process.stderr], daemon=True)
    relay.start()
    try:
        while process.poll() is None and _is_free(listener):
            time.sleep(0.02)
        if process.poll() is None:
            log.info("broker listening on mqtts://%s:%d", listener.hosts[0], listener.port)
            systemd.tell("READY=1")
        answered_at = time.monotonic()
        while process.poll() is None:
            if time.monotonic() - answered_at > PROBE_SECONDS and _answers(listener):
                answered_at = time.monotonic()
            if time.monotonic() - answered_at > HUNG_SECONDS:
                raise UserError("Mosquitto has stopped answering. Start the broker again.")
            systemd.alive()
            if has_changed():  # Mosquitto then drops each client whose login no longer holds
                process.send_signal(signal.SIGHUP)
            time.sleep(POLL_SECONDS)
        relay.join(1)
        raise UserError(f"Mosquitto ended with code {process.returncode}. Start the broker again.")
    finally:
        process.kill()  # it keeps nothing on disk
        process.wait()


def _relay(output: IO[str]) -> None:
    for line in output:
        if "ACL pattern" not in line:  # of the rule that lets all devices read the fleet's status
            log.warning("mosquitto: %s", line.rstrip())


def _answers(listener: Listener) -> bool:
    try:
        return bool(ssl.get_server_certificate(_place(listener), timeout=5))
    except OSError:
        return False


def _place(listener: Listener) -> tuple[str, int]:
    return listener.address or "127.0.0.1", listener.port


def _configuration(listener: Listener) -> str:
    lines = [
        "# `fedmq broker` writes this at each start. The settings are in coordinator.toml.",
        f"user {pwd.getpwuid(os.geteuid()).pw_name}",
        "log_type error",
        "log_type warning",
        "log_timestamp false",
        "max_packet_size 131072",
        *TUNING,
        *listener.lines(Path()),
    ]
    return "\n".join(lines) + "\n"


def _check_free(listener: Listener) -> None:
    if not _is_free(listener):
        raise UserError(
            f"port {listener.port} is taken. Is the broker already running? If not, choose another "
            "under [mosquitto] in the fleet's coordinator.toml."
        )


def _is_free(listener: Listener) -> bool:
    """By connecting, as binding could take the port from a Mosquitto that is starting."""
    try:
        ssl.get_server_certificate(_place(listener), timeout=2)
    except (ssl.SSLError, ConnectionResetError, TimeoutError):
        pass
    except OSError:
        return True
    return False


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
