"""A round's signatures, key agreements, disk syncs, messages and arithmetic, and nothing else.

It checks no message, keeps no account and learns nothing. So it shows how far tuning could go.
"""

import multiprocessing
import os
import socket
import sqlite3
import time

import numpy as np
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.versus.meter import HOST
from benchmarks.versus.workload import descend, with_bias
from fedmq_core.privacy.noise import discrete_gaussian
from fedmq_core.privacy.secure_sum.masks import MaskKey
from fedmq_core.protocol.keys import PrivateKeys
from tests.support.mosquitto import Mosquitto

KEYS, CIPHER = PrivateKeys.generate(), ChaCha20Poly1305(os.urandom(32))
QUERY, UNMASK = b"q", b"u"


def _client(port, topic, on_body):
    def on_message(client, _, message):
        KEYS.public.verify(message.payload[:64], body := message.payload[64:])
        on_body(client, body)

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = on_message
    client.connect(HOST, port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.subscribe(topic)
    return client


def _send(client, topic, body):
    client.publish(topic, KEYS.sign(body) + body)


def _device(port, ledger, table, weights, neighbours):
    database = sqlite3.connect(ledger, isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE newest (kind UNIQUE, reply)")
    inputs, mask_key = with_bias(table[0]), MaskKey(0)

    def reply(client, request):
        if request.startswith(UNMASK):
            answer = MaskKey(1).public + os.urandom(76 * len(neighbours))
        else:
            answer = descend(weights, inputs, table[1], 1, 1, len(inputs), 0).tobytes()
            if neighbours:
                mask_key.pair_masks(neighbours, weights.size)
                discrete_gaussian(100, weights.size)
        sealed = CIPHER.encrypt(os.urandom(12), answer, None)
        database.execute("REPLACE INTO newest VALUES (?, ?)", (request[:1], sealed))
        _send(client, "up", sealed)

    _client(port, ledger.stem, reply).loop_forever()


def round_seconds(folder, tables, weights, rounds, private):
    broker, names = Mosquitto(folder), [f"device-{number}" for number in range(len(tables))]
    neighbours = [MaskKey(2 + each).public for each in range(len(tables) - 1)] * private
    requests = [QUERY + weights.tobytes(), UNMASK][: 1 + private] * rounds
    times, replies = [], []

    def ask(client):
        times.append(time.monotonic())
        request = requests.pop(0)
        for name in names:
            _send(client, name, request)

    def hear(client, reply):
        replies.append(reply)
        if len(replies) % len(names) == 0:
            (ask if requests else Client.disconnect)(client)

    broker.start()
    devices = [
        multiprocessing.get_context("fork").Process(
            target=_device, args=(broker.port, folder / f"{name}.db", table, weights, neighbours)
        )
        for name, table in zip(names, tables, strict=True)
    ]
    try:
        for device in devices:
            device.start()
        time.sleep(2)
        ask(coordinator := _client(broker.port, "up", hear))
        coordinator.loop_forever()
    finally:
        for device in devices:
            device.kill()
        broker.stop()
    return np.diff(times[:: 1 + private])
