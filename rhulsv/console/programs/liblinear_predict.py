"""liblinear-predict's command line."""

from rhulsv.console.programs.svm_predict import options_of

DESCRIPTION = "Predict as LIBLINEAR's predict does, with its model, and score the result."


def main(arguments: list[str]) -> int:
    options = options_of("liblinear", DESCRIPTION, "a model from either liblinear-train", arguments)

    from rhulsv.console.programs.svm_predict_run import LIBLINEAR, predict_and_report

    return predict_and_report(options, LIBLINEAR)
