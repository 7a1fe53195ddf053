"""Home Assistant's MQTT discovery: each task and room shows up as a sensor."""

import json
from dataclasses import dataclass

from edge_agent.predictions.watch import Prediction
from fedmq_core import __version__
from fedmq_core.hashing import digest
from fedmq_core.protocol.topics import Packet

ONLINE, OFFLINE = "online", "offline"


@dataclass(frozen=True)
class HomeAssistant:
    prefix: str
    root: str  # of the predictions' topics
    fleet: str
    device: str

    def discovery(self, prediction: Prediction, topic: str) -> Packet:
        """Users' text goes only into names and topics, never into a template."""
        task, room, classes = (
            prediction.model.task,
            prediction.room,
            prediction.model.columns.classes,
        )
        node = f"fedmq_{self.fleet}_{self.device}"
        sensor = digest(json.dumps([task, room]).encode()).hex()[:12]
        is_available = "{{ 'online' if value_json.available else 'offline' }}"
        attributes = "{'probabilities': value_json.probabilities, 'model': value_json.model}"
        configuration = {
            "name": f"{room} {task}".strip(),
            "unique_id": f"{node}_{sensor}",
            "state_topic": topic,
            "value_template": "{{ value_json.prediction }}",
            "json_attributes_topic": topic,
            "json_attributes_template": f"{{{{ {attributes} | tojson }}}}",
            "availability": [
                {"topic": self.root},
                {"topic": topic, "value_template": is_available},
            ],
            "availability_mode": "all",
            "device": {"identifiers": [node], "name": self.device, "sw_version": __version__},
            "origin": {"name": "fedmq", "sw_version": __version__},
        }
        if classes:
            configuration |= {"device_class": "enum", "options": classes}
        else:
            configuration["state_class"] = "measurement"
        payload = json.dumps(configuration).encode()
        return Packet(f"{self.prefix}/sensor/{node}/{sensor}/config", payload, retain=True)
