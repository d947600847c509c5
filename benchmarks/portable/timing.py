"""Wall-clock timing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Timing:
    seconds: float
    value: Any


def let_workers_sleep() -> None:
    """The last library's threads spin for a while after its call returns."""
    time.sleep(0.2)


def once(call: Callable[[], Any], settle: bool = True) -> float:
    if settle:
        let_workers_sleep()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_time(call: Callable[[], Any], patience: float = 1.0, settle: bool = True) -> Timing:
    """The call is repeated for `patience` seconds or until it has run 200 times."""
    if settle:
        let_workers_sleep()
    times: list[float] = []
    while sum(times) < patience and len(times) < 200:
        start = time.perf_counter()
        value = call()
        times.append(time.perf_counter() - start)
    return Timing(min(times), value)
