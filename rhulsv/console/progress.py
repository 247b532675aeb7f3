"""Signs of life during long work: a bar at a terminal, lines in a log, and a word when numba has to compile."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from rhulsv.console.terminal import note
from rhulsv.console.timeline import Timeline
from rhulsv.runtime.forks import hold_across_forks
from rhulsv.runtime.resources import OWN_THREADS

PATIENCE_SECONDS = 0.7
"""Work shorter than this gets no bar, and does not pay for importing rich."""
REDRAW_SECONDS = 0.2
SHORTEST_SILENCE, LONGEST_SILENCE, SILENCE = 10.0, 600.0, 0.25
"""The seconds between the lines of a log. Within those limits they are this share of the time so far."""
ALMOST_ONE = 1 + 1e-9
"""rich stops the clock when the total is reached, but another task may follow."""

_DRAWING = threading.Lock()
"""The bar's thread holds this while it imports or writes, so that no fork catches it with another lock in hand."""
hold_across_forks(_DRAWING)


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Timeline | None]:
    """Give a callback for the task in hand and the fraction done, if known. It is None when nobody would see it."""
    if quiet:
        yield None
        return
    with closing(_Watcher()) as watcher:
        yield watcher.timeline


class _Watcher:
    """A thread that shows a timeline. It goes by the clock and not by updates, since those may be long in coming."""

    def __init__(self) -> None:
        self.timeline, self.closed = Timeline(), threading.Event()
        show = self._draw if sys.stderr.isatty() else self._log
        self.thread = threading.Thread(target=show, name=f"{OWN_THREADS}-progress", daemon=True)
        with suppress(RuntimeError):  # with no room for a thread, nothing is shown
            self.thread.start()

    def close(self) -> None:
        self.closed.set()
        if self.thread.is_alive():
            self.thread.join()

    def _log(self) -> None:
        while not self.closed.wait(min(max(SILENCE * self.timeline.elapsed, SHORTEST_SILENCE), LONGEST_SILENCE)):
            with _DRAWING:
                note(self.timeline.line())

    def _draw(self) -> None:
        if self.closed.wait(PATIENCE_SECONDS):
            return
        with suppress(OSError), _DRAWING, _display(self.timeline) as display:
            bar = display.add_task(self.timeline.task, total=None)
            while not self._pause():
                task, fraction = self.timeline.task, self.timeline.fraction
                total = None if fraction is None else ALMOST_ONE
                display.update(bar, description=task, completed=fraction, total=total, refresh=True)

    def _pause(self) -> bool:
        """Wait for the next frame, and let forks happen meanwhile. Return whether the bar has been closed."""
        _DRAWING.release()
        try:
            return self.closed.wait(REDRAW_SECONDS)
        finally:
            _DRAWING.acquire()


def _display(timeline: Timeline) -> Any:
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Display(progress.Progress):
        def get_renderables(self) -> Iterator[Any]:
            yield from super().get_renderables()
            yield from (Text(line) for line in (timeline.standing(), timeline.outlook()) if line)

    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    return Display(
        progress.TextColumn("{task.description}", markup=False),
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        auto_refresh=False,
    )


@contextmanager
def compiling_noted(quiet: bool) -> Iterator[None]:
    """Explain the wait of a first run. This imports numba, so it is for programs that train."""
    from numba.core import event

    from rhulsv.runtime.code_cache import complaint, unsaved

    class Listener(event.Listener):
        said = False

        def on_start(self, compilation: Any) -> None:
            if not (quiet or self.said) and compilation.data["dispatcher"].py_func.__module__.startswith("rhulsv."):
                self.said = True
                note("Compiling for this computer, which takes a while.")

        def on_end(self, compilation: Any) -> None:
            pass

    with event.install_listener("numba:compile", listener := Listener()):
        yield
    if listener.said and unsaved:
        note(complaint(unsaved[0]))
    elif listener.said:
        note("The compiled code is kept, so later runs start sooner.")
