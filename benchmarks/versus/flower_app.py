"""Runs in Flower's environment: as a script for its legacy path, or as an app with SecAgg+.

$PLAN names a folder with plan.json and each device's rows. Each round's weights are left there.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from flwr.client import NumPyClient
from workload import descend

FOLDER = Path(os.environ["PLAN"])
PLAN = json.loads((FOLDER / "plan.json").read_text())


class Device(NumPyClient):
    def __init__(self):
        self._inputs, self._labels = np.load(FOLDER / f"{os.environ['DEVICE']}.npz").values()

    def fit(self, parameters, config):
        step = {**PLAN["step"], "seed": config["round"]}
        return [descend(parameters[0], self._inputs, self._labels, **step)], len(self._labels), {}


def strategy():
    from flwr.common import ndarrays_to_parameters
    from flwr.server.strategy import FedAvg

    def note(number, parameters, _):
        with (FOLDER / "weights").open("ab") as file:
            file.write(parameters[0].astype(np.float32).tobytes())
        with (FOLDER / "times").open("a") as file:
            print(time.monotonic(), file=file)

    return FedAvg(
        min_fit_clients=PLAN["devices"],
        min_available_clients=PLAN["devices"],
        fraction_evaluate=0,
        initial_parameters=ndarrays_to_parameters([np.zeros(PLAN["shape"], np.float32)]),
        on_fit_config_fn=lambda number: {"round": number},
        evaluate_fn=note,
    )


def _secure_server(grid, context):
    from flwr.server import LegacyContext, ServerConfig
    from flwr.server.workflow import DefaultWorkflow, SecAggPlusWorkflow

    secure_sum = SecAggPlusWorkflow(PLAN["devices"], PLAN["devices"] // 2 + 1)
    context = LegacyContext(context, ServerConfig(PLAN["rounds"]), strategy())
    DefaultWorkflow(fit_workflow=secure_sum)(grid, context)


if __name__ != "__main__":
    from flwr.client.mod import secaggplus_mod
    from flwr.clientapp import ClientApp
    from flwr.serverapp import ServerApp

    client = ClientApp(client_fn=lambda context: Device().to_client(), mods=[secaggplus_mod])
    server = ServerApp()
    server.main()(_secure_server)
elif "DEVICE" in os.environ:
    from flwr.client import start_client

    start_client(server_address=sys.argv[1], client=Device().to_client(), insecure=True)
else:
    from flwr.server import ServerConfig, start_server

    config = ServerConfig(PLAN["rounds"])
    start_server(server_address=sys.argv[1], config=config, strategy=strategy())
