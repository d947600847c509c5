"""Runs benchmarks, and prints their tables or writes them into docs/benchmarks.md."""

import argparse
import importlib
import os
import re
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import blas

# These load NumPy, which must wait until its BLAS kernel is set.
lazy from benchmarks import harness, hosts, peers, workloads
lazy from mlopt import _mlopt_core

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
    "many_targets",
    "nist",
    "classifier",
    "objectives",
    "error_counts",
    "convex",
    "convex_proof",
    "sgd",
    "networks",
    "constrained",
    "cutest",
    "large_programs",
    "bbob",
    "svr",
    "interfaces",
    "functions",
    "growth",
]
PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", choices=SUITES, metavar="suite", help=f"any of {', '.join(SUITES)}"
    )
    parser.add_argument(
        "--only", type=re.compile, default="", help="a regular expression for the rows to run"
    )
    parser.add_argument(
        "--smoke", action="store_true", help="check the set-up on a few tiny tables"
    )
    parser.add_argument("--write", action="store_true", help="replace the tables in the docs")
    arguments = parser.parse_args()
    if arguments.write and (arguments.smoke or arguments.only.pattern):
        parser.error("--write takes whole tables, so it cannot go with --only or --smoke")
    return arguments


def configure_libraries() -> None:
    """This process gets the peers' kernel, and mlopt's threads in libraries loaded now or later."""
    os.environ.update(blas.kernel_variables())
    os.environ.update(blas.thread_variables(_mlopt_core.thread_count()))
    threadpool_limits(_mlopt_core.thread_count())


def report(suite: str, scope: harness.Scope) -> str:
    """The suite's tables, and the versions and BLAS kernels of each process that took part."""
    peers.MLOPT.checked_record()
    with hosts.peer_processes() as used:
        tables = importlib.import_module(f"benchmarks.{suite}").run(scope)
        records = [f"- {host.checked_record()}" for host in (peers.MLOPT, *used)]
    return "\n".join([tables, "", f"Machine: {harness.machine()}", "", *records])


def with_report(page: str, suite: str, text: str) -> str:
    marker = f"<!-- {suite} -->"
    before, _, after = page.split(marker)
    return f"{before}{marker}\n{text}\n{marker}{after}"


def main() -> None:
    arguments = parse_arguments()
    configure_libraries()
    scope = harness.Scope(arguments.only.pattern, arguments.smoke)
    for suite in arguments.suites or SUITES:
        try:
            text = report(suite, scope)
        except (hosts.PeerError, blas.UnfairError, workloads.NoDataError) as error:
            sys.exit(f"{suite}: {error}")
        title = f"{suite} (a smoke run: its figures mean nothing)" if scope.smoke else suite
        print(f"## {title}\n\n{text}\n", flush=True)
        if arguments.write:
            PAGE.write_text(with_report(PAGE.read_text(), suite, text))


if __name__ == "__main__":
    main()
