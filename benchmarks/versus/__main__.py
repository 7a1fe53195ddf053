"""Runs fedmq and Flower in turns on the same work, and prints both figures with their ratio.

Flower is installed from PyPI into an environment of its own. All measures take about 30 minutes.
"""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.versus import measures, real_data
from fedmq_core.command_line import print_table

SIMULATED = [
    measures.rounds,
    measures.least,
    measures.many_devices,
    measures.many_rows,
    measures.many_features,
    measures.many_classes,
    measures.start,
    measures.size,
    measures.secure,
]
REAL = [real_data.slow_links, real_data.convergence]


def shown(figures):
    low, middle, high = (f"{float(f'{it(figures):.3g}'):,g}" for it in (min, median, max))
    return middle if low == high else f"{middle} ({low} to {high})"


def main():
    by_name = {measure.__name__: measure for measure in SIMULATED + REAL}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name)
    parser.add_argument("--data", metavar="DIR", type=Path, help=real_data.__doc__)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--flower", type=Path, default=measures.ROOT / ".venv-flower")
    options = parser.parse_args()
    chosen = [by_name[it] for it in options.only or ()] or SIMULATED + REAL * bool(options.data)
    if set(chosen) & set(REAL) and not options.data:
        parser.error("those measures need --data")
    if not (options.flower / "bin/flwr").exists():
        measures.make_environment(options.flower, "flwr")
    with TemporaryDirectory() as folder:
        bench = measures.Bench(folder, options.flower.absolute(), options.turns)
        bench.data = options.data and real_data.DataSet(options.data)
        for measure in chosen:
            measure(bench)
            rows = [
                [title, shown(ours), shown(theirs), f"{median(ours) / median(theirs):.3g}"]
                for title, (ours, theirs) in bench.figures.items()
            ]
            print_table([measure.__name__.upper(), "FEDMQ", "PEER", "RATIO"], rows)
            print(flush=True)
            bench.figures.clear()


if __name__ == "__main__":
    main()
