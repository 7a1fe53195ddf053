"""What a device does and refuses, whatever its coordinator says."""

import numpy as np
import pytest

from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions.counts import Magnitudes
from fedmq_core.learning.questions.training import Gradient, LocalEpochs
from fedmq_core.privacy.accounting import Guarantee
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import Again, Query, RollCall
from tests.support.data import readings, task, write_readings, write_rows
from tests.support.ledgers import job_of
from tests.support.memory import body

GUARANTEE = Guarantee(epsilon=3, delta=1e-6)
QUESTION = Magnitudes(columns=[0], bins=4, smallest=1.0, ratio=2.0)
SCALING = Scaling(centre=np.zeros(3), spread=np.ones(3))


def offer(memory, job=1, guarantee=GUARANTEE):
    reserve = GUARANTEE.charge(GUARANTEE.budget, 1)
    terms = job_of(job, task().columns, guarantee, max_rows=999, reserve=reserve)
    call = RollCall(call=2**62 + job, job=terms)
    return body(*memory.as_coordinator("d0", call))


def ask(memory, round, rho=0.01, question=QUESTION, job=1):
    return memory.as_coordinator("d0", Query(job=job, round=round, question=question, spend=rho))


def test_a_repeated_query_gets_the_stored_answer_after_a_restart_too(memory):
    memory.add("d0")
    offer(memory)
    answer = ask(memory, round=1)
    assert ask(memory, round=1) == answer
    memory.restart("d0")
    assert ask(memory, round=1) == answer
    assert memory.spent_by("d0") == 0.01


def test_old_rounds_and_new_questions_under_a_used_number_are_dropped(memory):
    memory.add("d0")
    offer(memory)
    ask(memory, round=5)
    memory.restart("d0")
    offer(memory)
    assert ask(memory, round=4) == ask(memory, round=5, rho=0.02) == []
    assert memory.devices["d0"].agent.dropped == {"replayed": 2}


def test_a_coordinator_cannot_overdraw_the_job(memory):
    memory.add("d0")
    offer(memory)
    replies = [body(*ask(memory, round, rho=0.08))["type"] for round in (1, 2, 3)]
    assert replies == ["update", "update", "refusal"]
    assert memory.spent_by("d0") == 0.16


@pytest.mark.parametrize(
    ("rho", "question"),
    [
        (None, QUESTION),
        (0.01, QUESTION.replace(columns=[3])),
        (0.01, QUESTION.replace(columns=[0] * 100)),
        (0.01, Gradient(scaling=SCALING, weights=np.zeros(11), clip=1.0)),
        (
            0.01,
            LocalEpochs(
                scaling=SCALING,
                weights=np.zeros(12),
                epochs=1,
                batch_size=1,
                learning_rate=1.0,
                shuffle_seed=0,
                full_rows=1,
            ),
        ),
    ],
    ids=["no noise", "no such feature", "too many features", "wrong shape", "no clip"],
)
def test_a_private_job_answers_only_bounded_noisy_questions_that_fit_it(memory, rho, question):
    memory.add("d0")
    offer(memory)
    assert ask(memory, 1, rho, question) == []
    assert memory.devices["d0"].agent.dropped == {"misshapen": 1}


def test_privacy_off_needs_the_owners_word(memory):
    memory.add("d0", allow_no_privacy=False)
    assert offer(memory, guarantee=None)["sits_out"] == "privacy_required"
    assert body(*ask(memory, 1, rho=None))["type"] == "refusal"
    memory.restart("d0")
    assert "allow_no_privacy" in memory.train(task(private=False)).note


def test_the_reasons_for_sitting_out(memory):
    other = write_rows(memory.folder / "other.csv", *readings(9, 0), names=["a", "b", "c"])
    memory.add("d0", other)
    assert offer(memory)["sits_out"] == "missing_columns"
    memory.add("d0", memory.folder / "absent.csv")
    assert offer(memory)["sits_out"] == "no_data"
    write_readings(memory.folder / "absent.csv")
    assert "sits_out" not in offer(memory, job=2)
    memory.add("d0", unit="device")
    assert offer(memory)["sits_out"] == "device_unit_required"
    memory.add("d0", profile="pi-zero")
    wide = task(features=[f"f{n}" for n in range(2000)], classes=list(range(20)))
    assert "too large" in memory.train(wide).note


def test_a_device_whose_rows_are_all_unusable_looks_like_any_other(memory):
    empty = memory.folder / "unlabelled.csv"
    empty.write_text("pressure,vibration,temperature,state\n1,2,3,\n")
    seen = []
    for round, data in enumerate([None, empty], 1):
        memory.add("d0", data)
        seen.append((offer(memory).get("sits_out"), len(ask(memory, round)[0].payload)))
    assert seen[0] == seen[1]


def test_an_agent_that_restarts_in_a_round_still_answers_it(memory):
    memory.add("d0")
    memory.lose("query", "d0")
    job = memory.jobs.submit(task())
    memory.run_for(20)
    memory.heal()
    memory.restart("d0")
    memory.finish(job)
    first = memory.jobs.rounds.closed(job)[0]
    assert first.outcome == "counted"
    assert first.seconds < 21


def test_what_was_sent_to_an_earlier_holder_of_the_name_costs_nothing(memory):
    memory.add("d0")
    memory.train(task())
    spent, earlier = memory.spent_by("d0"), memory.sent_of("roll_call") + memory.sent_of("query")
    memory.cut_off.add("d0")
    memory.devices["d0"].keys = PrivateKeys.generate()
    memory.restart("d0")
    agent = memory.devices["d0"].agent
    assert not any(agent.receive(packet, memory.now) for packet in earlier)
    assert (memory.spent_by("d0"), agent.dropped) == (spent, {"forged": len(earlier)})


def test_a_question_in_short_gets_the_answer_that_it_got_in_full_and_no_other(memory):
    memory.add("d0")
    offer(memory)
    first, second, other = (
        Gradient(scaling=SCALING, weights=np.full(12, weight), clip=1.0) for weight in (0, 1, 2)
    )

    def asked(round, question):
        return memory.as_coordinator("d0", Query(job=1, round=round, question=question, spend=0.01))

    asked(1, first)
    answer = asked(2, Again.of(second, 1, first))
    assert body(answer[0])["type"] == "update"
    memory.restart("d0")
    assert asked(2, second) == asked(2, Again.of(second, 1, first)) == answer
    assert asked(2, other) == asked(2, Again.of(other, 1, first)) == []
