"""Stretches of readings, by time or position, each with what has been spent on every one in it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge_agent.formats.table import distinct
from fedmq_core.privacy.accounting import Cost


class Span(NamedTuple):
    start: int
    stop: int
    spent: Cost

    @property
    def keys(self) -> range:
        return range(self.start, self.stop)


def overlay(whole: range, spans: Sequence[Span], cuts: Iterable[range] = ()) -> list[Span]:
    """Spans that cover `whole`, each with the most that any of `spans` gives it.

    They are as few as can be, except that none crosses an end of one of the `cuts`.
    """
    kept = {edge for each in (whole, *cuts) for edge in (each.start, each.stop)}
    wanted = np.array([*kept, *(edge for span in spans for edge in span[:2])], np.int64)
    edges = distinct(np.clip(wanted, whole.start, whole.stop))
    most = np.zeros((len(edges) - 1, 2))
    for span in spans:
        covered = most[slice(*np.searchsorted(edges, span[:2]))]
        np.maximum(covered, (span.spent.rho, span.spent.pure), out=covered)
    merged: list[Span] = []
    for (start, stop), (rho, pure) in zip(pairwise(edges.tolist()), most.tolist(), strict=True):
        spent = Cost(rho=rho, pure=pure)
        if merged and merged[-1].spent == spent and start not in kept:
            start = merged.pop().start
        merged.append(Span(start, stop, spent))
    return merged


def charged(spans: Sequence[Span], ranges: Sequence[range], cost: Cost) -> list[Span]:
    """`spans` cover every key. Those in `ranges` have paid `cost` more."""
    dearer = [span._replace(spent=span.spent + cost) for span in within(spans, ranges)]
    return overlay(range(spans[0].start, spans[-1].stop), [*spans, *dearer])


def within(spans: Sequence[Span], ranges: Sequence[range]) -> list[Span]:
    """The parts of `spans` that lie in `ranges`, which are in order and apart."""
    if not (spans and ranges):
        return []
    edges = [edge for each in ranges for edge in (each.start, each.stop)]
    pieces = overlay(range(spans[0].start, spans[-1].stop), spans, ranges)
    inside = np.searchsorted(edges, [piece.start for piece in pieces], side="right") % 2
    return [piece for piece, is_inside in zip(pieces, inside, strict=True) if is_inside]
