"""Who this device is in its fleet, and whom it trusts there."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from edge_agent.settings import Membership
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import MAX_FORMER_KEYS, PrivateKeys, PublicKeys
from fedmq_core.protocol.logins import Login

KEY_FILE, MEMBERSHIP_FILE = "device.key", "fleet.toml"


class Application(NamedTuple):
    invitation: Invitation
    adopt: Callable[[Membership], None]  # once the coordinator has agreed


class Credentials:
    """Each change reaches `folder` before it takes effect."""

    def __init__(
        self,
        membership: Membership,
        keys: PrivateKeys,
        folder: Path | None = None,
        application: Application | None = None,
    ) -> None:
        self.membership = membership
        self.keys = keys
        self.folder = folder
        self._application = application

    @property
    def invitation(self) -> Invitation | None:
        """While it is yet to be redeemed."""
        return self._application.invitation if self._application else None

    def logins(self) -> list[Login]:
        """The broker may not have heard of the newest yet, or have been restored to an older."""
        membership = self.membership
        if not membership.invitation_login:
            return [membership.broker.login()]
        own = [Login(membership.device, password) for password in self.keys.passwords]
        invited = Login(*membership.invitation_login)
        return [invited, *own] if self.invitation else [*own, invited]

    def rotate(self) -> None:
        keys = self.keys.successor()
        if self.folder:
            keys.save(self.folder / KEY_FILE)
        self.keys = keys

    def trust(self, coordinator: PublicKeys) -> None:
        former = [self.membership.coordinator_signing_key, *self.membership.former_signing_keys]
        changes = Membership.pinning(coordinator) | {
            "former_signing_keys": former[:MAX_FORMER_KEYS]
        }
        membership = self.membership.model_copy(update=changes)
        if self.folder and not self._application:
            membership.save(self.folder / MEMBERSHIP_FILE)
        self.membership = membership

    def redeemed(self) -> None:
        if self._application:
            self._application.adopt(self.membership)
        self._application = None
