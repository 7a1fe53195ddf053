"""The period that a device protects in a job. The owner, the task and the clocks decide it."""

from edge_agent.formats.names import Unfit
from fedmq_core.privacy.periods import CANDIDATES, DEVICE, MINUTE, READING, Period
from fedmq_core.protocol.messages import Job


def protected_period(job: Job, offer: Period, owners: Period, *, has_times: bool) -> Period:
    """Never shorter than the owner's, nor cutting one of the owner's in two. Raises Unfit."""
    if job.guarantee and job.guarantee.by_device:
        return DEVICE
    if owners == DEVICE:
        raise Unfit("device_unit_required", 'agent.toml sets protect = "device".')
    if owners.is_time and not has_times:
        owners = READING
    floor = job.columns.shortest_period
    if job.is_named:
        return _as_named(max(offer, floor), owners, has_times)
    period = owners.covering(floor)
    if not has_times:
        return period
    if not period.is_time and period != READING:
        period = MINUTE  # a run of records may lie in many periods, so no job can go on to it
    for candidate in sorted(each for each in CANDIDATES if period < each <= offer):
        period = period.covering(candidate)
    return period


def _as_named(named: Period, owners: Period, has_times: bool) -> Period:
    if named.is_time and not has_times:
        raise Unfit(
            "needs_times",
            f'the task sets protect = "{named}", and these readings have no times. '
            "Set the source's time_column, or leave protect out of the task.",
        )
    if named == DEVICE or not owners.lies_within(named):
        raise Unfit(
            "longer_period_required",
            f'the task protects "{named}", and agent.toml sets protect = "{owners}". '
            "Leave protect out of the task, and the job will choose.",
        )
    return named
