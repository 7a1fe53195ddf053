"""`fedmq-agent label`: a person says what went on during a stretch of time."""

import logging
import math
import time
from argparse import Namespace
from datetime import datetime, timedelta

from edge_agent.formats.dates import LAST_EPOCH, read_instant, read_time_of_day, shown
from edge_agent.formats.local_time import local_seconds
from edge_agent.readings.labels import LabelBook
from edge_agent.state import StateDirectory
from fedmq_core.command_line import print_json, print_table
from fedmq_core.doctor.findings import SET_THE_CLOCK, clock_reading
from fedmq_core.durations import EARLIEST_TIME, microseconds, seconds
from fedmq_core.errors import UserError
from fedmq_core.settings import suggest

log = logging.getLogger(__name__)

EXAMPLE = "fedmq-agent label state running --from 09:00 --to 09:30"


def label(options: Namespace) -> None:
    state = StateDirectory(options.state)
    state.membership()  # or --state is wrong, and the marks would be lost
    book = state.labels()
    if options.remove is not None:
        if not book.remove(options.remove):
            raise UserError(f"there is no mark {options.remove}. `fedmq-agent label` lists them.")
        log.info("removed mark %d", options.remove)
    elif options.name or options.start or options.stop or options.length or options.last:
        _add(state, book, options)
    _list(book, options.json)


def _add(state: StateDirectory, book: LabelBook, options: Namespace) -> None:
    name, value = (options.name or "").strip(), (options.value or "").strip()
    if not (name and value and (name + value + (options.room or "")).isprintable()):
        raise UserError(f"give the label's name and its value, as in: {EXAMPLE}")
    now = time.time()
    start, stop = map(microseconds, _stretch(options, now))
    if now < EARLIEST_TIME and start < microseconds(EARLIEST_TIME):  # each boot has those times
        raise UserError(
            f"the clock says {clock_reading()}, so the mark could land on another boot's readings. "
            + SET_THE_CLOCK
        )
    feeds = state.readings(state.settings_with({})).feeds
    rooms = sorted({feed.room for feed in feeds} - {""})
    if options.room and rooms and options.room not in rooms:
        raise UserError(f"no readings are from {options.room!r}. {suggest(options.room, rooms)}")
    if rooms[1:] and not (options.room or options.all_rooms):
        raise UserError(
            f"this device serves several rooms. Add --all-rooms, or --room. {suggest('', rooms)}"
        )
    log.info("added mark %d", book.add(name, value, options.room, start, stop))
    dated = (feed.stream for feed in feeds if feed.stream.timing == "calendar")
    if not any(stream.blocks_during(range(start, stop)) for stream in dated):
        log.warning("no readings from that time are stored yet; the mark counts once there are")


def _stretch(options: Namespace, now: float) -> tuple[float, float]:
    if options.last and not (options.start or options.stop or options.length):
        return now - _length(options.last), now
    if options.last or (
        bool(options.stop) == bool(options.length) and (options.stop or not options.start)
    ):
        raise UserError(f"give --last, or --from with --to or --for, as in: {EXAMPLE}")
    start = _instant(options.start or "now", now, now)
    stop = (
        start + _length(options.length)
        if options.length
        else _instant(options.stop or "now", now, start)
    )
    if not start < stop < LAST_EPOCH:
        raise UserError(
            f"the stretch would run from {shown(microseconds(start))} "
            f"to {shown(microseconds(stop))}. "
            "Give a start before its end, with dates if it crosses midnight."
        )
    return start, stop


def _instant(text: str, now: float, same_day_as: float) -> float:
    if text.lower() == "now":
        return now
    if not math.isnan(into_day := read_time_of_day(text)):
        midnight = datetime.fromisoformat(shown(microseconds(same_day_as)).partition("T")[0])
        return local_seconds(midnight + timedelta(seconds=into_day))
    readings = {read_instant(text, order, None) for order in ("day-first", "month-first")}
    readings = {each for each in readings if 0 < each < LAST_EPOCH}
    if len(readings) != 1:
        problem = "could have its day or its month first" if readings else "is not a time"
        raise UserError(f'{text!r} {problem}. Write it as 09:30 or "2027-03-25 09:30".')
    return readings.pop()


def _length(text: str) -> float:
    try:
        return seconds(text)
    except ValueError as error:
        raise UserError(f"a length {error}.") from None


def _list(book: LabelBook, as_json: bool) -> None:
    marks = [it._asdict() | {"start": shown(it.start), "stop": shown(it.stop)} for it in book.all()]
    if as_json:
        print_json({"marks": marks})
    elif marks:
        print_table(
            ["MARK", "LABEL", "VALUE", "ROOM", "FROM", "TO"], [[*it.values()] for it in marks]
        )
    else:
        print(f"No stretch of time is labelled. To label one: {EXAMPLE}")
