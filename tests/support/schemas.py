"""Writes the JSON Schemas of the topics for people into docs/schemas."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from fedmq_core.protocol.events import Event
from fedmq_core.protocol.status import CoordinatorStatus, DeviceStatus, Offline

FOLDER = Path(__file__).parents[2] / "docs/schemas"
PAYLOADS = {
    "coordinator-status": CoordinatorStatus | Offline,
    "device-status": DeviceStatus | Offline,
    "event": Event,
}


def schema(name):
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"fedmq {name}"}
    found = TypeAdapter(PAYLOADS[name]).json_schema()
    for definition in found["$defs"].values():
        constants = [key for key, value in definition["properties"].items() if "const" in value]
        definition["required"] = sorted({*definition.get("required", ()), *constants})
    return dialect | found


def published_for(topic):
    kind = "device" if "/devices/" in topic else "coordinator"
    name = "event" if topic.endswith("events") else f"{kind}-status"
    return json.loads((FOLDER / f"{name}.json").read_text())


if __name__ == "__main__":
    for name in PAYLOADS:
        (FOLDER / f"{name}.json").write_text(json.dumps(schema(name), indent=2) + "\n")
