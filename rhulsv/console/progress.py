"""Signs of life during long work: a progress bar at a terminal, and a word when numba has to compile."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from rhulsv.console.terminal import note

PATIENCE_SECONDS = 0.7
"""Work shorter than this gets no bar, and does not pay for importing rich."""
ALMOST_ONE = 1 + 1e-9
"""rich stops the clock when the total is reached, but another task may follow."""


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Callable[[str, float | None], None] | None]:
    """A callback for the task in hand and the fraction done, if that is known. None when nobody would see it."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    with closing(_Bar()) as bar:
        yield bar.update


class _Bar:
    def __init__(self) -> None:
        self.due = time.monotonic() + PATIENCE_SECONDS
        self.lock = threading.Lock()
        self.display: Any = None

    def update(self, task: str, fraction: float | None) -> None:
        with self.lock:
            if time.monotonic() < self.due:
                return
            if self.display is None:
                self.display = _display()
                self.display.add_task(task, total=None if fraction is None else ALMOST_ONE)
                self.display.start()
            self.display.update(self.display.task_ids[0], description=task, completed=fraction)

    def close(self) -> None:
        """After Ctrl-C a worker thread may still report; that must not bring the bar back."""
        with self.lock:
            self.due = float("inf")
            if self.display is not None:
                self.display.stop()


def _display() -> Any:
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=5,
    )


@contextmanager
def compiling_noted(quiet: bool) -> Iterator[None]:
    """Explain the wait of a first run. This imports numba, so it is for programs that train."""
    from numba.core import event

    class Listener(event.Listener):
        said = quiet

        def on_start(self, compilation: Any) -> None:
            if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith("rhulsv."):
                self.said = True
                note("Compiling for this computer. The result is kept, so later runs start sooner.")

        def on_end(self, compilation: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
