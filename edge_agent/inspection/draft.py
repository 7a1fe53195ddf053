"""A drafted task, as a file with comments."""

from dataclasses import dataclass

from fedmq_core.tasks.task import Task

_CLASSES = "# Every class that any device holds. Rows with another label are left out.\nclasses = "
_MEASURED = '# The label is a measured number, not a class.\nmodel = "linear"'

_ROWS = """\
# The sensors report at different times. A row is made at each step of `every` from their last
# values, if none is older than its max_age (by default five steps). With window = "10m" under
# [rows], it holds each sensor's mean, std, min and max instead.
{rules}"""
_NO_ROWS = """\
# To learn from statistics of windows, and not from single readings:
# [rows]
# every = "1m"  # or a number of records
# window = "10m"
"""

_TEMPLATE = """\
# A fedmq task. Run it with: fedmq train THIS_FILE --wait
format = 1

# The column to predict.
label = {label}

{target}

# The columns to learn from, in their natural units. Every device must have them all.
features = {features}
{left_out}{missing}{units}
{rows}
# Knowing roughly where a feature lies saves privacy budget.
# [ranges]
# {first_feature} = [0, 100]

[privacy]
# The results will look much the same whatever happened at a device in any one period. The job takes
# the longest of a week, a day and an hour that it can afford, unless you name one:
# protect = "1d"  # or "device" for all of a device's data, which needs thousands of devices
epsilon = {task.privacy.epsilon}  # how much the same; less is more private
delta = {task.privacy.delta}
# mechanism = "laplace"  # pure epsilon, with a delta of 0; needs far more readings
# noise = "local"  # each device adds the whole noise, not its share

[training]
strategy = "{task.training.strategy}"  # or "fedavg", "fedprox", "fedadam"
# rounds = 20
# balance = false  # let a rare class go unpredicted, for the highest plain accuracy

# [schedule]
# every = "7d"  # repeat, at a pace that the readings of a whole year can pay for

[round]
timeout = {task.round.timeout}  # seconds that a round waits for slow devices
# fraction = 0.5  # ask only this share of the ready devices in each round
# count = 10  # or only this many
# min_devices = 3  # wait until this many are ready; by default half of the fleet

# [fedavg]
# epochs = {task.fedavg.epochs}
# batch_size = {task.fedavg.batch_size}
# learning_rate = 0.3
# weighting = "{task.fedavg.weighting}"  # or "equal"
# server_rate = [{{rate = 0.1, rounds = 10}}, {{rate = 0.01}}]  # by default 1.0 throughout
"""


@dataclass(frozen=True)
class Draft:
    task: Task
    left_out: dict[str, str]  # column -> why

    def toml(self) -> str:
        import tomlkit  # `simulate` drafts without writing

        def quoted(names: list[str]) -> str:
            array = tomlkit.array()
            array.extend(names)
            return array.multiline(len(array.as_string()) > 80).as_string()

        missing, units = self.task.missing, tomlkit.inline_table()
        units.update(self.task.units)
        rules = self.task.rows and self.task.rows.model_dump(exclude_defaults=True)
        return _TEMPLATE.format(
            task=self.task,
            label=tomlkit.string(self.task.label).as_string(),
            target=_CLASSES + quoted(self.task.classes) if self.task.classes else _MEASURED,
            first_feature=tomlkit.string(self.task.features[0]).as_string(),
            features=quoted(self.task.features),
            missing=f"\n# Numbers that stand for no reading.\nmissing = {missing}\n"
            * bool(missing),
            units=f"\n# Cells in other units are converted.\nunits = {units.as_string()}\n"
            * bool(units),
            rows=_ROWS.format(rules=tomlkit.dumps({"rows": rules})) if rules else _NO_ROWS,
            left_out="".join(
                f"# Left out: {name!r} {why}.\n" for name, why in self.left_out.items()
            ),
        )
