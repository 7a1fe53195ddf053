"""Plays many schedules on all cores, or tells the story of one."""

import argparse
import logging
import sys
from collections import Counter
from multiprocessing import Pool

from tests.faults.schedules.schedule import Schedule
from tests.support.memory import body, device_of, kind

COMMAND = "python -m tests.faults.schedules"


def main():
    parser = argparse.ArgumentParser(COMMAND, description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 10_000), metavar=("FROM", "TO"))
    parser.add_argument("--processes", type=int, help="default: one for each core")
    parser.add_argument("--replay", type=int, metavar="SEED", help="print all that happens in it")
    options = parser.parse_args()
    if options.replay is not None:
        return replay(options.replay)
    seeds, counts, failed = range(*options.seeds), Counter(), 0
    with Pool(options.processes, initializer=logging.disable) as pool:
        for seed, exercised, failure in pool.imap(attempt, seeds, chunksize=10):
            counts += exercised
            if failure:
                failed += 1
                print(f"seed {seed}: {failure}\n  Replay it: {COMMAND} --replay {seed}", flush=True)
    summarise(counts)
    print(f"{len(seeds):,} schedules, {failed:,} failed")
    return bool(failed)


def attempt(seed):
    schedule, failure = Schedule(seed), None
    try:
        schedule.play()
    except Exception as error:
        failure = repr(error)
    return seed, schedule.world.counts, failure


def summarise(counts):
    for group in sorted({group for group, _ in counts}):
        parts = {what: count for (each, what), count in counts.items() if each == group}
        if group.endswith("crashes"):
            print(f"{group}: {sum(parts.values()):,}, at {len(parts)} different places")
        else:
            print(f"{group}:", ", ".join(f"{what} {parts[what]:,}" for what in sorted(parts)))


def replay(seed):
    schedule = Schedule(seed)
    print(schedule.scenario)
    try:
        schedule.play()
    finally:
        for when, what in schedule.world.story:
            print(f"{when:9.3f} {what if isinstance(what, str) else in_words(what)}")


def in_words(packet):
    if not kind(packet):
        return f"{packet.topic}: {packet.payload.decode()}"
    message, way = body(packet), "to" if packet.topic.endswith("down") else "from"
    shown = (key for key in ("call", "round", "drill", "sits_out", "reason") if key in message)
    details = "".join(f", {key} {message[key]}" for key in shown)
    return f"{message['type']} {way} {device_of(packet)}{details}"


if __name__ == "__main__":
    sys.exit(main())
