"""Bugs that the schedules must catch, each by the invariant that it breaks."""

import math
import random
from contextlib import suppress
from typing import NamedTuple
from unittest.mock import patch

from coordinator import roster
from coordinator.job_store import JobStore
from coordinator.round import Round
from coordinator.round_store import RoundStore
from edge_agent.agent import Agent
from edge_agent.answerer import Answerer
from edge_agent.budget.ledger import Ledger, Overdrawn
from edge_agent.budget.newest_answer import NewestAnswer
from fedmq_core.errors import Dropped
from fedmq_core.privacy.secure_sum.masker import Masker
from fedmq_core.protocol.messages import Query, Update
from tests.faults.schedules import observer

BUGS = {}


class Bug(NamedTuple):
    invariant: str
    planted: object  # a context manager


def breaks(invariant, owner, name):
    """The function stands in for `owner.name`, which it is given as its first argument."""

    def register(bug):
        real = getattr(owner, name)

        def stand_in(*arguments, **named):
            return bug(real, *arguments, **named)

        planted = property(stand_in) if isinstance(real, property) else stand_in
        BUGS[bug.__name__] = Bug(invariant, patch.object(owner, name, planted))

    return register


@breaks(observer.COUNTS_ONCE, Round, "hear")
def a_repeated_update_is_added_again(hear, round, device, reply, now, unseal):
    try:
        hear(round, device, reply, now, unseal)
    except Dropped as drop:
        if drop.reason != "replayed" or not isinstance(reply, Update):
            raise
        round._take(device, reply, unseal)


@breaks(observer.MODELS_STAY, JobStore, "add_model")
def a_new_model_keeps_the_last_ones_version(add_model, store, job, round, model):
    statement = "UPDATE models SET document = ? WHERE job = ?"
    if not store._database.execute(statement, (model.model_dump_json(), job)).rowcount:
        add_model(store, job, round, model)


@breaks(observer.JOB_BUDGET, Ledger, "charge")
def a_device_trusts_the_coordinator_to_keep_to_the_budget(charge, *arguments):
    with suppress(Overdrawn):
        charge(*arguments)


@breaks(observer.LIFETIME_BUDGET, Ledger, "affordable")
def each_job_finds_the_readings_unspent(affordable, ledger, job, feeds, extents):
    return extents


@breaks(observer.CHARGES_STAY, Answerer, "answer")
def a_charge_is_committed_only_at_the_next_query(answer, answerer, query):
    answerer._ledger.database.commit()
    answerer._ledger.database.execute("BEGIN")
    return answer(answerer, query)


@breaks(observer.CHARGES_STAY, RoundStore, "interrupt_open")
def a_restart_refunds_the_open_round(interrupt_open, store):
    refund = "SELECT total(spend) FROM rounds WHERE outcome = 'open' AND job = job_totals.job"
    store._database.execute(f"UPDATE job_totals SET spent = spent - ({refund})")
    interrupt_open(store)


@breaks(observer.FRESH_MASKS, Masker, "_derive_secrets")
def masks_depend_on_the_keys_alone(secrets, masker, round, salt):
    return secrets(masker, 0, bytes(len(salt)))


@breaks(observer.FRESH_NOISE, Answerer, "answer")
def noise_is_seeded_by_the_round(answer, answerer, query):
    with patch("os.urandom", random.Random(query.round).randbytes):
        return answer(answerer, query)


@breaks(observer.FRESH_NOISE, Answerer, "answer")
def a_repeated_query_is_answered_afresh(answer, answerer, query):
    answerer._ledger.database.execute("DELETE FROM newest_answers")
    return answer(answerer, query)


@breaks(observer.ONE_SHARE, NewestAnswer, "__init__")
def a_restart_forgets_which_shares_were_given(start, newest, database, coordinator):
    database.execute("UPDATE newest_answers SET unmask_digest = NULL")
    start(newest, database, coordinator)


@breaks(observer.JOBS_END, roster, "_pause_after")
def a_lost_roll_call_is_never_sent_again(pause_after, tries):
    return math.inf


@breaks(observer.CALM_ROUNDS_COUNT, Agent, "_obey")
def a_device_ignores_every_query_after_one_replay(obey, agent, message, body, now):
    if isinstance(message, Query) and agent.dropped["replayed"]:
        raise Dropped("replayed")
    return obey(agent, message, body, now)


@breaks(observer.NO_FALSE_BLAME, Masker, "reveal")
def shares_for_a_dropout_are_of_the_wrong_kind(reveal, masker, round, masking, fates):
    return reveal(masker, round, masking, fates.replace(dropped=[]))
