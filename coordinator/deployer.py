"""Gets each task's live model to every device."""

from coordinator.outbox import Outbox
from coordinator.registry import Registry
from coordinator.roster import Member, Roster
from fedmq_core.pace import Pace
from fedmq_core.protocol.events import ModelEvent
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.live_models import MAX_LIVE_MODELS, LiveModel, SignedModel
from fedmq_core.protocol.messages import Deployment, Presence

POLL_SECONDS = 1.0  # commands promote and roll back through the database


class Deployer:
    """A device lists what it holds in each roll call, and is sent what it lacks."""

    def __init__(
        self, fleet: str, keys: PrivateKeys, registry: Registry, roster: Roster, outbox: Outbox
    ) -> None:
        self.live: dict[str, int] = {}
        self._outbox = outbox
        self._fleet = fleet
        self._keys = keys
        self._registry = registry
        self._roster = roster
        self._signed: dict[int, SignedModel] = {}
        self._polls = Pace(POLL_SECONDS)

    def tick(self, now: float) -> None:
        if not self._polls.take_turn(now):
            return
        before = self._signed
        self.live = self._registry.all_live(MAX_LIVE_MODELS)
        self._signed = {
            number: before.get(number) or self._sign(task, number)
            for task, number in self.live.items()
        }
        if self._signed.keys() != before.keys():
            for member in self._roster.members.values():
                if member.online:
                    member.deliveries = 0
                    self._roster.call(member)

    def hear(self, member: Member, presence: Presence, now: float) -> None:
        lacking = [model for model in self._signed.values() if model.digest not in presence.models]
        for model in lacking:
            self._roster.send(Deployment(call=presence.call, model=model), [member.name])
        if lacking:
            self._roster.call_again(member, member.deliveries, now)
        member.deliveries = member.deliveries + 1 if lacking else 0

    def _sign(self, task: str, number: int) -> SignedModel:
        text = f"devices get model {number} for {task!r}"
        self._outbox.announce(ModelEvent(event="live", text=text, job=number, task=task))
        model = LiveModel.of(task, number, self._registry.model(number))
        return SignedModel.of(model, self._fleet, self._keys)
