"""Runs benchmarks, and prints their tables or writes them into docs/benchmarks.md."""

import argparse
import importlib
import re
from pathlib import Path

from benchmarks import harness

SUITES = [
    "lloyd",
    "default_fit",
    "optimum",
    "elbow",
    "great_size",
    "mini_batch",
    "blocks",
    "beyond_memory",
    "regression",
    "nist",
    "classifier",
    "objectives",
    "error_counts",
    "sgd",
    "networks",
    "constrained",
    "svr",
    "interfaces",
    "functions",
    "growth",
]
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"any of {', '.join(SUITES)}")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="a regular expression for the rows to run")
    choice.add_argument("--write", action="store_true", help="replace the tables in the docs")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        table = importlib.import_module(f"benchmarks.{suite}").run(arguments.only)
        report = f"{table}\n\nMachine: {harness.machine()}"
        print(f"## {suite}\n\n{report}\n", flush=True)
        if arguments.write:
            marker = f"<!-- {suite} -->"
            before, _, after = re.split(re.escape(marker), PAGE.read_text())
            PAGE.write_text(f"{before}{marker}\n{report}\n{marker}{after}")


if __name__ == "__main__":
    main()
