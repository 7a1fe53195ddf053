"""Stretches of one column's values, by which a question picks out the rows of a faulty sensor."""

from pydantic import Field

from fedmq_core.learning.rows import Rows, Schema
from fedmq_core.records import Flags, Floats, Record

MAX_BANDS = 256


class Band(Record):
    column: int = Field(ge=0)  # a measured label is the one after the features
    low: float
    high: float
    outside: bool = False  # the band is all but that stretch

    def fits(self, schema: Schema) -> bool:
        return self.column < len(schema.scaled_columns)

    def values(self, rows: Rows) -> Floats:
        is_label = self.column == rows.features.shape[1]
        return rows.labels if is_label else rows.features[:, self.column]

    def holds(self, rows: Rows) -> Flags:
        """A missing value is in no band."""
        values = self.values(rows)
        if self.outside:
            return (values < self.low) | (values > self.high)
        return (values >= self.low) & (values <= self.high)
