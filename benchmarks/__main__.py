"""Runs the benchmarks and prints Markdown. Nothing else should be running on the machine."""

import argparse
import os
import platform
import re
from functools import partial

import psutil

from benchmarks import (
    accuracy,
    batches,
    budgets,
    categories,
    costly,
    families,
    features,
    formats,
    operations,
    over_http,
    publishing,
    reading,
    scaling,
    serving,
    shapes,
    training,
)
from benchmarks.cases import HEADLINES, others

PARTS = {
    "training": partial(training.report, lambda: HEADLINES),
    "families": families.report,
    "categories": categories.report,
    "h2o": over_http.report,
    "serving": serving.report,
    "costly": costly.report,
    "budgets": budgets.report,
    "models": partial(training.report, others),
    "formats": formats.report,
    "features": features.report,
    "reading": reading.report,
    "operations": operations.report,
    "batches": batches.report,
    "scaling": scaling.report,
    "accuracy": accuracy.report,
    "shapes": shapes.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default all of: {', '.join(PARTS)}")
    parser.add_argument("--only", default="", type=re.compile, help="a pattern of rows' names")
    parser.add_argument("--write", action="store_true", help="put the tables in the manual")
    arguments = parser.parse_args()
    if arguments.write and arguments.only.pattern:
        parser.error("--write takes whole parts")
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    memory = psutil.virtual_memory().total / 2**30
    print(f"{os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}")
    for part in arguments.parts or PARTS:
        print(f"\n## {part}\n")
        lines = []
        for line in PARTS[part](lambda name: bool(arguments.only.search(name))):
            print(line, flush=True)
            lines.append(line)
        if arguments.write:
            publishing.publish(part, "\n".join(lines))
            publishing.publish("summary", publishing.summary())


main()
