"""Times what users call, on small simulated inputs, usual ones and ten times those. Linux only.

pandas and scikit-learn are installed from PyPI into an environment of their own.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.versus.measures import ROOT
from benchmarks.wide import files, fleets, intake, live, predicting, simulating, start_up
from benchmarks.wide.bench import Bench
from fedmq_core.command_line import print_table

# Each takes the bench, and yields rows: a title, and figures by their column's name.
MEASURES = [
    files.check,
    files.rows,
    simulating.simulate,
    predicting.predict,
    predicting.api,
    predicting.export,
    intake.intake,
    intake.neighbour,
    intake.jobs,
    intake.label,
    live.latency,
    live.idle,
    fleets.operate,
    fleets.dashboard,
    start_up.start_up,
]


def shown(figure):
    return f"{float(f'{figure:.3g}'):,.10g}"


def main():
    by_name = {measure.__name__: measure for measure in MEASURES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=by_name, default=by_name)
    parser.add_argument("--peer", type=Path, default=ROOT / ".venv-pandas")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.peer.absolute())
        for name in options.only:
            found = dict(by_name[name](bench))
            rows = [[title, *map(shown, figures.values())] for title, figures in found.items()]
            print_table([name.upper(), *next(iter(found.values()))], rows)
            print(flush=True)


if __name__ == "__main__":
    main()
