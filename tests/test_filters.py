"""Subscriptions that overlap."""

import random
from functools import cache
from itertools import combinations, product

import pytest
from paho.mqtt.client import topic_matches_sub

from fedmq_core.broker_access import BrokerAccess
from fedmq_core.link import Link
from fedmq_core.protocol.topics import Topics, disjoint_filters
from fedmq_core.session import Change
from tests.support.waiting import wait_for


def paths(first_levels, levels, deepest):
    rests = (rest for depth in range(deepest) for rest in product(levels, repeat=depth))
    return ["/".join([first, *rest]) for rest in rests for first in first_levels]


# The topics go a level deeper than any filter, and have a name that none has.
TOPICS = paths(["a", "b", "$a", "other"], ["a", "", "$a", "other"], 4)
FILTERS = [
    each
    for each in paths(["a", "b", "$a", "+", "#"], ["a", "", "$a", "+", "#"], 3)
    if "#" not in each[:-1]
]


@cache
def matched(topic_filter):
    return frozenset(topic for topic in TOPICS if topic_matches_sub(topic_filter, topic))


@pytest.mark.parametrize("seed", range(3))
def test_each_wanted_topic_matches_exactly_one_filter(seed):
    generator = random.Random(seed)
    for _ in range(1000):
        wanted = generator.choices(FILTERS, k=generator.randrange(8))
        kept = [matched(each) for each in disjoint_filters(wanted)]
        assert all(one.isdisjoint(other) for one, other in combinations(kept, 2)), wanted
        assert all(any(matched(each) <= cover for cover in kept) for each in wanted), wanted


def test_two_filters_merge_only_if_they_overlap_and_then_into_the_narrowest():
    for pair in product(FILTERS, repeat=2):
        one, other = map(matched, pair)
        if one.isdisjoint(other):
            assert disjoint_filters(pair) == list(pair)
        else:
            (merged,) = disjoint_filters(pair)
            covers = [each for each in map(matched, FILTERS) if one <= each and other <= each]
            assert matched(merged) == frozenset.intersection(*covers), pair


def test_the_fleets_own_filters_stay_as_its_acl_has_them():
    topics = Topics("home")
    filters = [*topics.for_people, topics.device("+", "join"), topics.device("+", "up")]
    assert disjoint_filters(filters) == filters


def test_a_broker_that_sends_a_copy_for_each_filter_sends_one(mosquitto):
    mosquitto.options.append("allow_duplicate_messages true")  # the default from Mosquitto 2.1
    mosquitto.start()
    filters = ["home/+/co2", "home/hall/+", "shed/#", "shed", "shed/door", "end/of/it/all"]
    sent = ["home/hall/co2", "home/hall/co2", "home/den/co2", "shed", "shed/door", filters[-1]]
    heard = []

    def has_heard_all():
        heard.extend(packet.topic for packet in link.receive(timeout=0.1))
        return sent[-1] in heard

    with Link(BrokerAccess(url=mosquitto.url), "test", filters) as link:
        assert link.receive(timeout=10) == [Change.CONNECTED]
        mosquitto.publish((topic, "1") for topic in sent)
        wait_for(has_heard_all)
    assert heard == sent
