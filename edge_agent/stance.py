"""Whether a device takes part in a job, and with which rows."""

import logging
from typing import NamedTuple

from edge_agent.budget.ledger import Allotment, Ledger, Overdrawn
from edge_agent.credentials import Credentials
from edge_agent.formats.names import Unfit
from edge_agent.rows.feeds import Readings
from edge_agent.rows.making import row_makers
from edge_agent.rows.selection import divide
from edge_agent.settings import AgentSettings
from fedmq_core.learning.rows import RowBlocks
from fedmq_core.protocol.messages import Job
from fedmq_core.protocol.status import Reason

log = logging.getLogger(__name__)


class Ready(NamedTuple):
    allotment: Allotment
    training: RowBlocks
    held_out: RowBlocks


def take_stance(
    job: Job,
    credentials: Credentials,
    settings: AgentSettings,
    readings: Readings,
    ledger: Ledger,
) -> Ready | Reason:
    """No reason to sit out depends on a row's values."""
    profile, columns = settings.limits, job.columns
    device, folder = credentials.membership.device, credentials.folder
    if job.guarantee is None and not settings.allow_no_privacy:
        return "privacy_required"
    if job.guarantee and job.guarantee.unit == "row" and settings.unit == "device":
        return "device_unit_required"
    if columns.weight_count > profile.max_weights:
        return "too_large"
    try:
        ledger.write_off_undated(readings.feeds)
        makers = row_makers(readings, columns)
        most_rows = min(job.max_rows, profile.max_values // sum(columns.weight_shape))
        allotment = ledger.allot(job, makers, most_rows)
        training, held_out = divide(makers, allotment.choice, job.holdout, device, folder)
    except Unfit as error:
        log.warning("job %d: %s", job.id, error)
        return error.reason
    except Overdrawn:
        return "budget_spent"
    except MemoryError:
        return "too_large"
    rows_digest = allotment.rows_digest + device.encode()  # the name shifts the held-out rows
    return Ready(allotment._replace(rows_digest=rows_digest), training, held_out)
