"""A clock that has not been set tells the same times after each boot, so it cannot place a mark."""

import time
from argparse import Namespace

import pytest

from edge_agent.commands.label import label
from edge_agent.state import StateDirectory
from fedmq_core.errors import UserError
from tests.support.format_sample import enrol


@pytest.mark.parametrize("now", [7200, 946_684_800 + 7200], ids=["1970", "2000"])
def test_only_a_mark_with_its_own_date_is_taken(tmp_path, memory, monkeypatch, now):
    state = StateDirectory(tmp_path)
    enrol(memory, state, "pi", {})
    monkeypatch.setattr(time, "time", lambda: now)

    def mark(**stretch):
        unused = dict.fromkeys(["remove", "room", "json", "start", "stop", "length", "last"])
        label(Namespace(state=tmp_path, name="state", value="on", **unused | stretch))

    for stretch in [{"last": "5m"}, {"length": "5m"}, {"start": "09:00", "stop": "09:30"}]:
        with pytest.raises(UserError, match="Set the clock"):
            mark(**stretch)
    assert not state.labels().all()
    mark(start="2027-03-25 09:30", length="5m")
    assert len(state.labels().all()) == 1
