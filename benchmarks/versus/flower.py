"""Flower's processes, from an environment of its own."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.versus.meter import HOST, PATIENCE_SECONDS, Wire, family
from benchmarks.versus.workload import with_bias
from broker.embedded import free_port, is_free
from tests.support.waiting import wait_for

ONE_FULL_BATCH = {"rate": 1.0, "epochs": 1, "batch": 10**9}
APP = """
[project]
name = "versus"
version = "1.0.0"
[tool.flwr.app]
publisher = "fedmq"
components = { serverapp = "flower_app:server", clientapp = "flower_app:client" }
"""


class Flower:
    """The legacy path, or with `secure` the deployment runtime and SecAgg+."""

    def __init__(self, environment, folder, tables, rounds, *, metered, secure=False, step=None):
        self._programs, self._folder, self._secure = environment / "bin", folder, secure
        self._shape = tables[0][0].shape[1] + 1, 1 + max(int(rows[1].max()) for rows in tables)
        self._count, self._rounds, self._port = len(tables), rounds, free_port()
        plan = {"devices": len(tables), "rounds": rounds, "shape": self._shape}
        (folder / "plan.json").write_text(json.dumps(plan | {"step": step or ONE_FULL_BATCH}))
        (folder / "times").touch()
        for number, (features, labels) in enumerate(tables):
            np.savez(folder / f"{number}.npz", with_bias(features), labels)
        (folder / "app").mkdir()
        (folder / "app/pyproject.toml").write_text(APP)
        for name in ("flower_app.py", "workload.py"):
            shutil.copy(Path(__file__).with_name(name), folder / "app")
        self.wire = Wire(self._port)
        self._address = f"{HOST}:{self.wire.port if metered else self._port}"
        self.hub, self.devices = [], []

    def __enter__(self):
        command = ["python", "flower_app.py", f"{HOST}:{self._port}"]
        if self._secure:
            command = ["flower-superlink", "--insecure", "--host", HOST, "--port", self._port]
            command.append("--disable-runtime-dependency-installation")
        self.hub.append(self._start("server", command))
        wait_for(lambda: not is_free(self._port))
        return self

    def __exit__(self, *_):
        members = [member for process in self.hub + self.devices for member in family(process)]
        for member in members:
            with suppress(psutil.Error):
                member.kill()
        psutil.wait_procs(members, timeout=5)

    def start_device(self, number):
        command = ["python", "flower_app.py", self._address]
        if self._secure:
            command = ["flower-supernode", "--insecure", "--superlink", self._address]
            command += ["--host", HOST, "--port", free_port()]
        self.devices.append(self._start(f"device-{number}", command, DEVICE=str(number)))

    def start_devices(self):
        """The legacy path trains as soon as all have connected."""
        for number in range(len(self.devices), self._count):
            self.start_device(number)

    def train(self):
        (home := self._folder / "operator").mkdir()
        link = f'[superlink.ours]\naddress = "{HOST}:{self._port}"\ninsecure = true\n'
        (home / "config.toml").write_text(f'[superlink]\ndefault = "ours"\n{link}')
        self.hub.append(self._start("operator", ["flwr", "run", ".", "ours"]))

    def rounds(self):
        return (self._folder / "times").read_text().count("\n") - 1

    def round_seconds(self):
        wait_for(lambda: self.rounds() == self._rounds, PATIENCE_SECONDS)
        return np.diff(np.loadtxt(self._folder / "times"))[1:]

    def weights(self):
        """After each round."""
        return np.fromfile(self._folder / "weights", np.float32).reshape(-1, *self._shape)[1:]

    def _start(self, name, command, **variables):
        variables |= {
            "PATH": f"{self._programs}:{os.environ['PATH']}",
            "PYTHONPATH": "",
            "PLAN": str(self._folder),
            "FLWR_HOME": str(self._folder / name),
            "FLWR_TELEMETRY_ENABLED": "0",
            "FLWR_DISABLE_UPDATE_CHECK": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        with (self._folder / f"{name}.log").open("ab") as log:
            return subprocess.Popen(
                [self._programs / command[0], *map(str, command[1:])],
                cwd=self._folder / "app",
                env=os.environ | variables,
                stdout=log,
                stderr=log,
            )
