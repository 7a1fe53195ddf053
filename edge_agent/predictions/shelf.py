"""The live models that this device holds, so that it predicts without the coordinator."""

import logging

from edge_agent.credentials import Credentials
from fedmq_core.errors import Dropped
from fedmq_core.files import write_file
from fedmq_core.hashing import digest
from fedmq_core.protocol.keys import PublicKeys
from fedmq_core.protocol.live_models import MAX_LIVE_MODELS, LiveModel
from fedmq_core.protocol.messages import Deployment

log = logging.getLogger(__name__)


class Shelf:
    def __init__(self, credentials: Credentials) -> None:
        self.models: dict[str, LiveModel] = {}  # by task
        self._credentials = credentials
        self._folder = folder = credentials.folder and credentials.folder / "models"
        self._deployments: dict[str, Deployment] = {}
        for path in sorted(folder.glob("*.model")) if folder else ():
            try:
                deployment = Deployment.unpack(path.read_bytes())
                self._hold(deployment, self._signer_of(deployment))
            except (Dropped, ValueError, OSError):
                log.warning("%s is not a model signed by this fleet, and is not used", path)

    @property
    def digests(self) -> list[bytes]:
        return [each.model.digest for each in self._deployments.values()]

    def put(self, deployment: Deployment) -> None:
        """Raises Dropped."""
        model = self._hold(deployment, self._credentials.membership.coordinator)
        log.info("model %d is live for %r", model.number, model.task)
        try:
            if len(self.models) > MAX_LIVE_MODELS:
                self._discard(min(self.models, key=lambda task: self._deployments[task].call))
            if self._folder:
                self._folder.mkdir(mode=0o700, exist_ok=True)
                write_file(self._folder / _file_name(model.task), deployment.pack())
        except OSError as error:
            log.warning("model %d is held only until the agent stops: %s", model.number, error)

    def _signer_of(self, stored: Deployment) -> PublicKeys:
        """The coordinator's keys may have changed since it was stored."""
        membership = self._credentials.membership
        former = (
            membership.coordinator.replace(signing=bytes.fromhex(key))
            for key in membership.former_signing_keys
        )
        signers = (keys for keys in former if stored.model.is_signed_by(keys, membership.fleet))
        return next(signers, membership.coordinator)

    def _hold(self, deployment: Deployment, signer: PublicKeys) -> LiveModel:
        """A rollback brings an older model, so only the roll call's number shows a replay."""
        model = deployment.model.opened(self._credentials.membership.fleet, signer)
        if model.task in self.models and deployment.call <= self._deployments[model.task].call:
            raise Dropped("replayed")
        self.models[model.task], self._deployments[model.task] = model, deployment
        return model

    def _discard(self, task: str) -> None:
        del self.models[task], self._deployments[task]
        if self._folder:
            (self._folder / _file_name(task)).unlink(missing_ok=True)


def _file_name(task: str) -> str:
    return f"{digest(task.encode()).hex()[:16]}.model"
