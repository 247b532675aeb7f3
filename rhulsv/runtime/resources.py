"""What a job may use (threads, memory, time) and where it reports its progress."""

import copy
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias, TypeVar

from rhulsv.runtime.forks import hold_across_forks
from rhulsv.runtime.hardware import BALANCED_TASK, LONGEST_TASK, SHORTEST_TASK
from rhulsv.runtime.limits import available_cores, available_memory

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress: TypeAlias = Callable[[str, float], None]
"""It is called, from any thread, with what is being done and the fraction of it that is complete."""

MEGABYTE = 2**20
SHARE_OF_MEMORY = 0.25  # of what is free, by default; the data and other programs need the rest
MOST_MEMORY = 3000 * MEGABYTE  # by default; more kernel values than this are rarely used twice
OWN_THREADS = "rhulsv"  # how the names of our threads begin

STOP = threading.Event()
"""While this is set, the time is up for every job in the process, so that each ends with what it has reached."""


class Reached(float):
    """A fraction done, which also tells a listener who cares where the solver stands."""

    violation: float
    support_vectors: int | None

    @classmethod
    def at(cls, fraction: float, violation: float, support_vectors: int | None) -> "Reached":
        reached = cls(fraction)
        reached.violation, reached.support_vectors = violation, support_vectors
        return reached

    def of_whole(self, fraction: float) -> "Reached":
        """Return the same standing with the fraction of a larger task, of which this solve is a part."""
        return self.at(fraction, self.violation, self.support_vectors)


def even_slices(count: int, parts: int) -> list[slice]:
    """Cut `count` items into consecutive runs whose lengths differ by one at the most."""
    return [slice(count * k // parts, count * (k + 1) // parts) for k in range(parts)]


def tasks_for(count: int, nanoseconds: float, threads: int) -> list[slice]:
    """Cut `count` equal pieces of work into tasks that are each worth a thread and quick to interrupt."""
    balanced = min(int(nanoseconds / (threads * BALANCED_TASK)), 4)
    per_thread = max(balanced, math.ceil(nanoseconds / LONGEST_TASK))
    return even_slices(count, max(min(count, int(nanoseconds / SHORTEST_TASK), threads * per_thread), 1))


def _unheard(task: str, fraction: float) -> None:
    """Stand in for the progress callback where there is none."""


class Resources:
    """The threads, memory and time that one job may use, and the callback that hears of its progress."""

    def __init__(
        self,
        threads: int | None = None,
        memory_mb: float | None = None,
        time_limit: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._threads = threads
        self.memory_mb = memory_mb
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self.is_watched = progress is not None
        self.progress: Progress = progress or _unheard

    @classmethod
    def of(cls, parameters: Any, progress: Progress | None = None) -> "Resources":
        """Return what some `Parameters` grant, with the time limit counted from now."""
        return cls(parameters.threads, parameters.memory_mb, parameters.time_limit, progress)

    def unwatched(self) -> "Resources":
        """Return the same resources for a part of a job, whose progress nobody is to hear."""
        quiet = copy.copy(self)
        quiet.is_watched, quiet.progress = False, _unheard
        return quiet

    def reporting_as(self, task: str) -> "Resources":
        """Return the same resources for a part of a job, whose own tasks are all to be heard under one name."""
        part = copy.copy(self)
        part.progress = lambda _, fraction: self.progress(task, fraction)
        return part

    @property
    def threads(self) -> int:
        return self._threads or available_cores()

    @property
    def memory(self) -> float:
        """The bytes that kernel values may take."""
        if self.memory_mb is None:
            return min(SHARE_OF_MEMORY * available_memory(), MOST_MEMORY)
        return self.memory_mb * MEGABYTE

    @property
    def seconds_left(self) -> float:
        return -math.inf if STOP.is_set() else self._deadline - time.monotonic()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply a function to each item, on threads.

        The caller works too and never waits for a busy pool, so calls may nest. After an exception or Ctrl-C no new
        item starts, and the time is up for those that are running.
        """
        if len(items) < 2 or self.threads == 1:
            return list(map(function, items))
        results: list[Any] = [None] * len(items)
        # The pool keeps a cancelled helper in its queue, so that must hold nothing large once the jobs are done.
        jobs = deque((function, item, results, position) for position, item in enumerate(items))
        try:
            helpers = self._call_helpers(jobs, min(self.threads, len(items)) - 1)
            self._work(jobs)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except KeyboardInterrupt:
            self._deadline = -math.inf
            raise
        return results

    def share(self, loop: Callable[[int, int], None], count: int, nanoseconds: float) -> None:
        """Run `loop(first, last)` over `count` equal pieces, in tasks worth a thread and quick to interrupt."""
        if nanoseconds < 2 * SHORTEST_TASK:  # the commonest case is spared the cost of planning
            loop(0, count)
        else:
            self.map(lambda task: loop(task.start, task.stop), tasks_for(count, nanoseconds, self.threads))

    def _call_helpers(self, jobs: deque[Any], count: int) -> list[Future[None]]:
        """Ask the pool for threads to share some jobs. If the system has no room for more, fewer do the work."""
        pool, helpers = _pool(self.threads - 1, os.getpid()), list[Future[None]]()
        try:
            for _ in range(count):
                helpers.append(Future())  # our own, since a request that finds no thread stays in the pool's queue
                pool.submit(self._help, helpers[-1], jobs)
        except RuntimeError:
            self._threads = len(helpers)
        return helpers

    def _help(self, helper: Future[None], jobs: deque[Any]) -> None:
        if helper.set_running_or_notify_cancel():
            try:
                self._work(jobs)
            except BaseException as error:
                helper.set_exception(error)
            else:
                helper.set_result(None)

    def _work(self, jobs: deque[Any]) -> None:
        while True:
            try:
                function, item, results, position = jobs.popleft()
            except IndexError:
                return
            try:
                results[position] = function(item)
            except BaseException:
                jobs.clear()
                self._deadline = -math.inf
                raise


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Return this process's pool. A forked child needs its own, since it inherits the pool without its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=OWN_THREADS)


_BLAS_LOCK = threading.Lock()
hold_across_forks(_BLAS_LOCK)


class _BlasLimit:
    """The limit is global to the process, so the first user sets it and the last one lifts it."""

    def __init__(self) -> None:
        import scipy.linalg  # noqa: F401  compiled loops call SciPy's BLAS, which must be loaded to be found
        from threadpoolctl import ThreadpoolController

        self.libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self.users = 0
        self.before: list[int] = []

    def set_threads(self, counts: list[int]) -> None:
        """Ask each library directly. threadpoolctl's own `limit` takes a twentieth of a small fit."""
        for library, count in zip(self.libraries, counts, strict=True):
            library.set_num_threads(count)


@cache
def _blas_limit(process: int) -> _BlasLimit:
    return _BlasLimit()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread while our own threads share out the work."""
    with _BLAS_LOCK:
        blas = _blas_limit(os.getpid())
        if blas.users == 0:
            blas.before = [library.get_num_threads() for library in blas.libraries]
            blas.set_threads([1] * len(blas.before))
        blas.users += 1
    try:
        yield
    finally:
        with _BLAS_LOCK:
            blas.users -= 1
            if blas.users == 0:
                blas.set_threads(blas.before)
