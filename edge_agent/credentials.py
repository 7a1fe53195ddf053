"""Who this device is in its fleet, and whom it trusts there."""

from pathlib import Path

from edge_agent.settings import Membership
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys, PublicKeys
from fedmq_core.protocol.logins import Login

KEY_FILE, MEMBERSHIP_FILE, TOKEN_FILE = "device.key", "fleet.toml", "token"


class Credentials:
    """Each change reaches `folder` before it takes effect. `invitation` is yet to be redeemed."""

    def __init__(
        self,
        membership: Membership,
        keys: PrivateKeys,
        folder: Path | None = None,
        invitation: Invitation | None = None,
    ) -> None:
        self.membership = membership
        self.keys = keys
        self.folder = folder
        self.invitation = invitation

    def logins(self) -> list[Login]:
        """The broker may not have heard of the newest yet, or have been restored to an older."""
        membership = self.membership
        if not membership.invitation_login:
            return [membership.broker.login()]
        own = [Login(membership.device, password) for password in self.keys.passwords]
        return [*own, Login(*membership.invitation_login)]

    def rotate(self) -> None:
        keys = self.keys.successor()
        if self.folder:
            keys.save(self.folder / KEY_FILE)
        self.keys = keys

    def trust(self, coordinator: PublicKeys) -> None:
        membership = self.membership.model_copy(update=Membership.pinning(coordinator))
        if self.folder:
            membership.save(self.folder / MEMBERSHIP_FILE)
        self.membership = membership

    def redeemed(self) -> None:
        if self.folder:
            (self.folder / TOKEN_FILE).unlink(missing_ok=True)
        self.invitation = None
