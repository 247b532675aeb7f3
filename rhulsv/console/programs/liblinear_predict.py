"""liblinear-predict's command line, and what it does, which differs little from svm-predict."""

import os
from argparse import Namespace

from rhulsv.console.programs.svm_predict import options_of
from rhulsv.console.terminal import DONE, show
from rhulsv.errors import InputError

DESCRIPTION = "Predict as LIBLINEAR's predict does, with its model, and score the result."


def main(arguments: list[str]) -> int:
    return _predict_and_report(options_of("liblinear", DESCRIPTION, "a model from either liblinear-train", arguments))


def _predict_and_report(options: Namespace) -> int:
    from rhulsv.console.programs.libsvm_results import accuracy, regression_scores
    from rhulsv.console.programs.svm_predict_run import write_predictions
    from rhulsv.models.formats import liblinear

    if os.path.isfile(path := options.model) and os.access(path, os.R_OK) and not liblinear.is_model_file(path):
        remedy = "The order is TEST MODEL OUTPUT. For a machine that sv saved, or a LIBSVM model, use loadsv."
        raise InputError(f"This is not a LIBLINEAR model. {remedy}", path)
    machine = liblinear.read(path)
    if options.probability and machine.calibration is None:
        raise InputError("Only logistic regression has probabilities. Train with -s 0, 6 or 7, or leave -b out.", path)
    y, predicted = write_predictions(options, machine)
    if machine.parameters.machine == "regression":
        lines = [f"{score} (regression)" for score in regression_scores(y, predicted)]
    else:
        lines = [f"{accuracy(y, predicted)} ({(y == predicted).sum()}/{len(y)})"]
    show([] if options.quiet else lines)
    return DONE
