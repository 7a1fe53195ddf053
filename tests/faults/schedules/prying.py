"""Asks devices what the real coordinator never does, so that their own guards are tried too."""

from functools import partial

from fedmq_core.learning.questions.counts import Census
from fedmq_core.privacy.secure_sum.records import Fates
from fedmq_core.protocol.frames import frame
from fedmq_core.protocol.messages import Job, Query, RollCall, Unmask
from tests.faults.schedules.observer import message_in
from tests.support.memory import TOPICS

CHANCE = 0.1
LAST_CALL = LAST_ROUND = 2**62


class Prying:
    """Only the observer gets the replies."""

    def __init__(self, world, observer, coordinator_keys, credentials):
        self._world = world
        self._observer = observer
        self._coordinator_keys = coordinator_keys
        self._credentials = credentials

    def see(self, packet):
        """Now and then, asks a device that has revealed its shares for the other kind."""
        *_, name, channel = packet.topic.split("/")
        world = self._world
        if channel != "up" or world.dice.random() > CHANCE:
            return
        if (reveal := message_in(packet))["type"] == "reveal":
            masking = self._observer.queries[reveal["round"], name]["masking"]
            dropped = [world.dice.randrange(len(masking["keys"]))]
            fates = Fates(survivors=masking["quorum"], dropped=dropped)
            unmask = Unmask(job=reveal["job"], round=reveal["round"], fates=fates, renew=False)
            world.after(0, partial(self._ask, name, unmask))

    def ask_for_more(self):
        """When all is over, offers one device a private job again, and asks past its budget."""
        dice, observer = self._world.dice, self._observer
        if not (private := [offer for offer in observer.offers.values() if "guarantee" in offer]):
            return
        name, job = dice.choice(list(self._credentials)), Job(**dice.choice(private))
        self._ask(name, RollCall(call=LAST_CALL, job=job))
        question, spend = Census(classes=len(job.columns.classes)), 0.6 * job.guarantee.budget
        for round in (LAST_ROUND, LAST_ROUND + 1):
            self._ask(name, Query(job=job.id, round=round, question=question, spend=spend))

    def _ask(self, name, message):
        world, process = self._world, self._world.processes[name]
        if not process.machine:
            return
        if isinstance(message, Unmask) and world.dice.random() < 0.3:
            world.note(f"{name} restarts")
            process.crash()  # what it has promised must outlive that
            process.boot()
        if process.machine:
            world.note(f"{name} is pried with {message!r:.150}", count=("prying", message.type))
            topic, keys = TOPICS.device(name, "down"), self._credentials[name].keys.public
            (packet,) = frame(topic, message.pack(), self._coordinator_keys[-1], keys)
            for each in [packet, *process.machine.receive(packet, world.now)]:
                self._observer.see(each)
