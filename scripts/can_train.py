"""For `make release`: print whether a dataset has the rows that a baseline needs.

Any other reason for which `train` refuses, such as a misspelt option, must still stop the release.
"""

import argparse
import sys

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.train.selection import select
from structdamage.train.task import task_named


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("dataset")
    parser.add_argument("--target")
    parser.add_argument("--classes", action="append", default=[])
    parser.add_argument("--use")
    arguments = parser.parse_args()
    dataset = Dataset(arguments.dataset)
    target = task_named(arguments.task).target_named(arguments.target)
    try:
        select(dataset, target, classes=arguments.classes, use=arguments.use)
    except UserError as refusal:
        print(f"Note: {refusal}", file=sys.stderr)
        print("no")
    else:
        print("yes")


if __name__ == "__main__":
    main()
