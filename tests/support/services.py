"""Stands in for systemd: runs a unit's own command, and hears what it tells its manager."""

import os
import re
import shlex
import socket
import subprocess
import threading

from tests.support.waiting import wait_for


class Service:
    def __init__(self, root, name, watchdog_seconds=600):
        self.unit = root / f"etc/systemd/system/{name}.service"
        command = shlex.split(re.search("^ExecStart=(.*)", self.unit.read_text(), re.MULTILINE)[1])
        command[-1] = str(root) + command[-1]  # its directory
        address = f"fedmq-test-{os.urandom(8).hex()}"
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(f"\0{address}")
        self._told, self._log = [], root / f"{name}.log"
        # The kernel queues only a few messages, and a daemon does not wait for room.
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        with self._log.open("ab") as log:
            journal = os.fstat(log.fileno())
            environment = {
                "NOTIFY_SOCKET": f"@{address}",
                "WATCHDOG_USEC": str(int(watchdog_seconds * 1e6)),
                "JOURNAL_STREAM": f"{journal.st_dev}:{journal.st_ino}",
            }
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)

    def _listen(self):
        while news := self._socket.recv(4096).decode():
            self._told.append(news)

    def told(self):
        if self.process.poll() is not None and self._listener.is_alive():
            self._socket.shutdown(socket.SHUT_RD)  # ends the listener, once it has heard all
            self._listener.join()
        return self._told

    def wait_until_ready(self):
        wait_for(lambda: "READY=1" in self.told() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        return self

    def log(self):
        return self._log.read_text()

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.told()
        self._socket.close()
        assert "Traceback" not in self.log(), self.log()
