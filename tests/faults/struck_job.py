"""A private job with the default timeout, which is struck by a fault after its first round."""

import time
from collections import Counter

from coordinator.reports import ENDED
from tests.support.data import accuracy, task
from tests.support.waiting import wait_for

TASK = task(rounds=10, round={"pause": 0.1})


def struck_job(fleet, strike):
    """Checks that it does all its training, and gives its rounds."""
    jobs, job = fleet.stored.jobs, fleet.train(TASK)["id"]
    wait_for(lambda: jobs.rounds.closed(job))
    strike()
    assert jobs.state(job) not in ENDED
    struck_at = time.monotonic()
    wait_for(lambda: time.sleep(0.2) or jobs.state(job) in ENDED, seconds=400)
    rounds = jobs.rounds.closed(job)
    print(
        f"\nended {time.monotonic() - struck_at:.0f} s after the fault; "
        f"rounds {dict(Counter(each.outcome for each in rounds))}, "
        f"the longest {max(each.seconds for each in rounds):.0f} s"
    )
    assert (jobs.state(job), jobs.report(job).round) == ("done", TASK.training.rounds)
    assert accuracy(jobs.model(job)) > 0.9
    return rounds
