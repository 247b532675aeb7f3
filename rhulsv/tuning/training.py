"""`train`: the one call from arrays to a machine."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

from rhulsv.arrays import Array
from rhulsv.data.frames import is_frame
from rhulsv.data.layout import Layout
from rhulsv.data.structured import with_objects
from rhulsv.models.machine import Machine
from rhulsv.parameters.keywords import Keywords, shows_keywords
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Progress, Resources
from rhulsv.solvers.capacity import check_capacity
from rhulsv.training.engines import solver_settings
from rhulsv.training.examples import Examples
from rhulsv.training.given import Given
from rhulsv.training.machines import train_machine
from rhulsv.training.many_classes import heeds_starts
from rhulsv.training.preparing import OF_THE_EXAMPLES, prepare, transformed, warn_of_unused
from rhulsv.training.resuming import starts_from
from rhulsv.training.subproblems import check_nu, divide, most_rows
from rhulsv.training.trainer import Trainer
from rhulsv.tuning.choosing import Tuning
from rhulsv.tuning.collapse import Promise, kept_to
from rhulsv.tuning.large import choose
from rhulsv.tuning.open_choices import holds_rows_out, resumed
from rhulsv.tuning.recording import recorded
from rhulsv.tuning.scales import to_tune


class Trained(NamedTuple):
    """A machine, with what tuning chose for it and the examples as its kernel saw them."""

    machine: Machine
    tuning: Tuning
    examples: Examples


@dataclass(frozen=True)
class Request:
    """Examples with what is asked of them, and one budget of memory and time for all the work on them."""

    examples: Examples
    """They are not yet transformed."""
    parameters: Parameters
    """The kind of machine is chosen, and the other words are still there."""
    resources: Resources
    given: Given | None = None
    """What the caller gave. A fold's request has None."""
    start: Machine | None = None

    @classmethod
    def of(cls, given: Given, p: Parameters, progress: Progress | None = None) -> "Request":
        """Check what a caller gave, and start the clock of any time limit."""
        resources = Resources.of(p, progress)
        examples, p = prepare(given, p)
        return cls(examples, p, resources, replace(given, X=examples.X))

    @staticmethod
    def on(resources: Resources, request: "Request") -> "Request":
        """Return a request that has been sent to a worker, with the resources that it has there."""
        return replace(request, resources=resources)

    @cached_property
    def scaled(self) -> Examples:
        """The examples after the transform that the parameters name."""
        return transformed(self.examples, self.parameters, self.resources)

    def changed(self, **settings: Any) -> "Request":
        """Return the same request with other values for some parameters."""
        p = self.parameters.changed(**settings)
        if self.given and settings.keys() & OF_THE_EXAMPLES:
            given = replace(self.given, groups=self.examples.groups)
            return replace(Request.of(given, p), resources=self.resources)
        return replace(self, parameters=p)

    def with_copies_grouped(self) -> "Request":
        """Return the request to be split into folds, in which copies of a row stay together."""
        return replace(self, examples=self.examples.with_copies_grouped())

    def without(self, held: Array) -> "Request":
        """Return the request of a fold, which reports no progress and has the rows in a mask at weight 0."""
        return Request(self.examples.without(held), self.parameters, self.resources.unwatched())

    def check(self) -> None:
        """Refuse now what the final fit would refuse after a long search."""
        p, subproblems = self.parameters, divide(self.examples, self.parameters)
        check_nu(subproblems, self.examples, p)
        variables = most_rows(subproblems) * (2 if p.machine == "regression" else 1)
        memory = self.resources.memory / min(len(subproblems), self.resources.threads)
        check_capacity(variables, solver_settings(p), memory)

    def resuming(self, start: Machine | None) -> "Request":
        """Return the request to begin training from a machine. What that was trained with is not tuned again."""
        return replace(self, parameters=resumed(self.parameters, start, self.examples), start=start) if start else self

    def train(self, share: float = 1, tuning: Tuning | None = None) -> Trained:
        """Tune what is left open, unless that has been done, and train the machine with a share of the memory."""
        p, is_whole = self.parameters, self.given is not None
        if is_whole and to_tune(p):
            self.check()
        raw = self.examples.with_copies_grouped() if is_whole and holds_rows_out(p) else self.examples
        tuning = tuning or choose(raw, p, self.resources)
        examples, promise = tuning.examples, tuning.promise if "C" in tuning.tuned else None
        trainer = Trainer.of(examples, tuning.parameters, self.resources, share)
        if is_whole:  # in a fold, a nu that is a little too large for its classes is lowered
            check_nu(trainer.subproblems, raw, tuning.parameters)
        if self.start is not None:
            if heeds_starts(trainer, tuning.parameters):
                trainer.starts = starts_from(self.start, raw.X, examples, trainer.subproblems)
            promise = promise or Promise.of_start(self.start, raw, tuning.parameters)
        machine = kept_to(promise, lambda each: train_machine(trainer, each, raw), tuning.parameters, examples)
        return Trained(recorded(machine, tuning), replace(tuning, parameters=machine.parameters), examples)


@shows_keywords
def train(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    start: Machine | None = None,
    layout: Layout | None = None,
    parameters: Parameters | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Keywords],
) -> Machine:
    """Train a support vector machine, choosing whatever the caller leaves open, and return it.

    Args:
        X: One example a row: an array, a list of lists, a SciPy sparse matrix or a data frame, which may hold
            words and gaps. Or a list of sequences, of graphs, or of any objects that a `kernel` function takes, as
            docs/python.md describes. It is never modified.
        y: A class or a target for each row. Novelty detection needs none.
        sample_weight: A weight for each row. A row of weight k counts as k rows.
        groups: A group for each row. The rows of one group share a fold in tuning.
        start: A machine to begin from, which was trained on some of the rows.
        layout: That of the table that `rhulsv.read` gave X from. The machine then reads such files in `loadsv`.
        parameters: The parameters that the keywords are applied on top of. They are the defaults if this is None.
        progress: A function that is called, from any thread, with the name of a task and the fraction done.
        **settings: Any parameter, such as `C=4` or `kernel="linear"`. docs/parameters.md describes each.

    Raises:
        InputError: The data or a setting cannot be used. The message gives the cause and the remedy.
    """
    X, p = with_objects(X, (parameters or Parameters()).changed(**settings))
    given = Given.of(X, y, sample_weight, groups, p, layout)
    request = Request.of(given, p, progress)
    warn_of_unused(settings, request.parameters, is_frame(X))
    machine = request.resuming(start).train().machine
    return replace(machine, notes=(*given.notes, *machine.notes)) if given.notes else machine
