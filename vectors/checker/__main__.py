"""python -m vectors.checker vectors/*.json"""

import argparse
import sys
from pathlib import Path

from .check import check
from .refusal import Refusal


def main() -> int:
    parser = argparse.ArgumentParser("python -m vectors.checker", description="Check ceremonies.")
    parser.add_argument("vectors", nargs="+", type=Path, metavar="VECTOR")
    status = 0
    for path in parser.parse_args().vectors:
        try:
            report = check(path.read_bytes())
        except (OSError, Refusal) as error:
            print(f"{path}: REFUSED: {error}")
            status = 1
        else:
            print(f"{path}: ok, {report.messages} messages, {report.views} views keep the secret")
    return status


if __name__ == "__main__":
    sys.exit(main())
