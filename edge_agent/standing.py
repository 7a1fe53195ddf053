"""Where a device stands on the job that is on offer, as its health and its disk come and go."""

import logging
import math
from collections.abc import Callable

from edge_agent.stance import Ready, Terms
from fedmq_core.protocol.messages import Job
from fedmq_core.protocol.status import EXPLANATIONS, Reason

log = logging.getLogger(__name__)

FIRST_DISK_REST_SECONDS, LONGEST_DISK_REST_SECONDS = 15.0, 300.0


class Standing:
    def __init__(
        self, take_stance: Callable[[Job], Ready | Reason], ailment: Callable[[], Reason | None]
    ) -> None:
        self.job: Job | None = None
        self._take_stance = take_stance
        self._ailment = ailment
        self._stance: Ready | Reason | None = None
        self._ailing: Reason | None = None
        self._disk_rest, self._disk_rests_until = FIRST_DISK_REST_SECONDS, -math.inf

    @property
    def sits_out(self) -> Reason | None:
        return self._ailing if isinstance(self._stance, Ready) else self._stance

    @property
    def terms(self) -> Terms:
        return self._stance.terms if isinstance(self._stance, Ready) else Terms()

    def reconsider(self) -> None:
        """At the next roll call."""
        self._stance = None

    def consider(self, job: Job | None, now: float) -> None:
        before, self._ailing = (self.job and self.job.id, self.sits_out), self._ailment()
        if job != self.job or not isinstance(self._stance, Ready):
            self.job, self._stance = job, None  # frees the last job's rows first
            if job:
                resting: Reason | None = "disk_full" if now < self._disk_rests_until else None
                self._stance = self._ailing or resting or self._take_stance(job)
        if job and (job.id, self.sits_out) != before:
            why = self.sits_out and EXPLANATIONS[self.sits_out]
            log.info("job %d: %s", job.id, f"sitting out: {why}" if why else "ready")

    def examine(self) -> Reason | None:
        before, self._ailing = self._ailing, self._ailment()
        if self._ailing and not before:
            log.info("sitting out: %s", EXPLANATIONS[self._ailing])
        return self._ailing

    def ready(self) -> Ready | None:
        """At this moment."""
        return self._stance if not self.examine() and isinstance(self._stance, Ready) else None

    def could_write(self) -> None:
        self._disk_rest = FIRST_DISK_REST_SECONDS

    def could_not_write(self, error: Exception, now: float) -> None:
        """Taking a stance anew writes to the disk, and so will show whether there is room again."""
        self._stance = "disk_full"
        if now >= self._disk_rests_until:
            log.warning("sitting out, as it cannot write: %s. Free some space on the disk.", error)
            self._disk_rests_until = now + self._disk_rest
            self._disk_rest = min(2 * self._disk_rest, LONGEST_DISK_REST_SECONDS)
