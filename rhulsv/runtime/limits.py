"""The cores, threads and memory that this process can really have, which may be far fewer than the computer's."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of cgroups: its controller, the files of limits, that of the usage, and the counts of cached files.
CGROUP_FILES = (
    ("", ("memory.max", "memory.high"), "memory.current", ("active_file", "inactive_file")),
    ("memory", ("memory.limit_in_bytes",), "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
)
LEAST_MEMORY = 2**20

ONE_JOB = threading.Event()
"""This is set while a program runs. Its process ends with the job, so loading compiled code must pay at once."""


@cache
def available_cores() -> int:
    """Count the cores within the container's quota and OMP_NUM_THREADS, by which schedulers and joblib share them."""
    import joblib
    import psutil

    # Starting a local Dask cluster leaves its workers' settings, this one among them, in the caller's environment.
    environment = psutil.Process().environ() if "MALLOC_TRIM_THRESHOLD_" in os.environ else os.environ
    given = environment.get("OMP_NUM_THREADS", "")
    return min(joblib.cpu_count(), int(given)) if given.isdigit() and int(given) else joblib.cpu_count()


@cache
def available_memory() -> int:
    """Return the bytes that are free within every limit on this process. It is asked once, so that fits repeat."""
    import psutil

    free = [psutil.virtual_memory().available, *_free_in_cgroups()]
    if hasattr(psutil, "RLIMIT_AS") and (limit := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(limit - psutil.Process().memory_info().vms)
    return max(min(free), LEAST_MEMORY)


def has_room_for_threads(count: int) -> bool:
    """Try whether so many more threads can run at once. Limits on processes or on address space may forbid it."""
    done, started = threading.Event(), []
    try:
        with suppress(RuntimeError):
            for _ in range(count):
                thread = threading.Thread(target=done.wait)
                thread.start()
                started.append(thread)
    finally:
        done.set()
    for thread in started:
        thread.join()
    return len(started) == count


def _free_in_cgroups() -> Iterator[int]:
    """Yield what is left under each limit of our cgroup and those above it, as Docker, Slurm and systemd set them."""
    entries = [line.split(":", 2) for line in _text(OWN_CGROUPS).splitlines()]
    own = {controller: path for _, controllers, path in entries for controller in controllers.split(",")}
    for controller, limits, usage, caches in CGROUP_FILES:
        group = Path(own.get(controller, "").lstrip("/"))
        for folder in (CGROUP_ROOT / controller / each for each in (group, *group.parents)):
            counts = dict(line.split() for line in _text(folder / "memory.stat").splitlines())
            used = int(_text(folder / usage) or 0) - sum(int(counts.get(name, 0)) for name in caches)
            yield from (int(limit) - used for name in limits if (limit := _text(folder / name)).isdigit())


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
