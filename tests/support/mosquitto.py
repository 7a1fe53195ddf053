"""A private Mosquitto on loopback."""

import getpass
import json
import os
import shutil
import subprocess

import pytest
from paho.mqtt import publish

from broker.embedded import free_port, is_free
from tests.support.waiting import wait_for


def program(name):
    """A system program. CI installs them all, so only elsewhere may a test go without."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/opt/homebrew/sbin")
    if not path and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    assert path, f"{name} is not installed"
    return path


class Mosquitto:
    def __init__(self, folder):
        self.program = program("mosquitto")
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.options = ["allow_anonymous true"]
        self.process = None

    def require_login(self, logins):
        passwords = self.folder / "passwords"
        passwords.touch(0o600)
        for login in logins.items():
            subprocess.run([program("mosquitto_passwd"), "-b", passwords, *login], check=True)
        self.options = ["allow_anonymous false", f"password_file {passwords}"]

    def start(self):
        lines = [
            f"user {getpass.getuser()}",
            "set_tcp_nodelay true",
            "max_packet_size 131072",  # the smallest limit among brokers in use
            f"listener {self.port} 127.0.0.1",
            "socket_domain ipv4",
            *self.options,
        ]
        configuration = self.folder / "mosquitto.conf"
        configuration.write_text("\n".join(lines) + "\n")
        with (self.folder / "mosquitto.log").open("ab") as log:
            self.process = subprocess.Popen([self.program, "-c", configuration], stderr=log)
        wait_for(lambda: self.process.poll() is not None or not is_free(self.port))
        assert self.process.poll() is None, self.log()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def publish(self, messages):
        packets = [
            (topic, it if isinstance(it, str) else json.dumps(it), 1) for topic, it in messages
        ]
        publish.multiple(packets, hostname="127.0.0.1", port=self.port)

    def subscribe(self, topic, count):
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        command = [program("mosquitto_sub"), *address, "-t", topic, "-C", str(count), "-W", "30"]
        return subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stdout.splitlines()

    def log(self):
        return (self.folder / "mosquitto.log").read_text()
