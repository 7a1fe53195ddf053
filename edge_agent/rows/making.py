"""Sets up the makers of a task's rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from edge_agent.readings.stream import Block
from edge_agent.rows.by_count import RowsByCount
from edge_agent.rows.by_time import RowsByTime
from edge_agent.rows.feeds import Readings
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.permit import EVERYTHING
from edge_agent.rows.records import RecordRows
from edge_agent.rows.scenes import Casting, Scene
from fedmq_core.learning.rows import Rows, Schema


def row_makers(readings: Readings, schema: Schema, *, labelled: bool = True) -> list[RowMaker]:
    """Raises Unfit if the readings make no rows in any room."""
    return makers_of(Casting(readings, schema, labelled=labelled).required(), schema)


def makers_of(scenes: Sequence[Scene], schema: Schema) -> list[RowMaker]:
    if not schema.recipe:
        return [RecordRows(scene, schema) for scene in scenes]
    makers = [maker_of(scene, schema, blocks) for scene in scenes for blocks in _recordings(scene)]
    _share_out_times([maker for maker in makers if isinstance(maker, RowsByTime)])
    return makers


def maker_of(scene: Scene, schema: Schema, blocks: list[Block]) -> RowMaker:
    """Of the recording that `blocks` are from."""
    if not schema.recipe:
        return RecordRows(scene, schema)
    return (RowsByCount if schema.recipe.unit == "records" else RowsByTime)(scene, schema, blocks)


def labelled_rows(readings: Readings, schema: Schema) -> Rows:
    """All in memory, without the blank ones."""
    none = Rows(np.empty((0, len(schema.features))), np.empty(0, int if schema.classes else float))
    makers = row_makers(readings, schema)
    blocks = (
        each.rows(numbers, EVERYTHING) for each in makers for numbers in each.numbers(EVERYTHING)
    )
    return Rows.joined([none, *(block[block.usable] for block in blocks)])


def _recordings(scene: Scene) -> Iterator[list[Block]]:
    for _, blocks in groupby(scene.lead.stream.blocks(), lambda block: block.recording):
        yield list(blocks)


def _share_out_times(makers: list[RowsByTime]) -> None:
    """Where recordings overlap, only one borrows, or a lent reading would feed twice the rows."""
    done: dict[str, int] = {}
    for maker in sorted(makers, key=lambda maker: maker.earliest):
        if maker.scene.lenders and maker.stream.timing == "calendar":
            room, span = maker.scene.lead.room, maker.span
            maker.span = range(max(span.start, done.get(room, span.start)), span.stop)
            done[room] = max(maker.span.start, span.stop)
