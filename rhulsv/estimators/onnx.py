"""The estimators in skl2onnx, with the outputs that it gives scikit-learn's. This is imported only on conversion.

skl2onnx finds an estimator through the `onnx_` methods of `Estimator`, so nothing need be registered beforehand.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from skl2onnx import update_registered_converter
from skl2onnx.common import data_types
from sklearn.base import ClassifierMixin, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from rhulsv.arrays import dense
from rhulsv.errors import InputError
from rhulsv.models.formats.onnx.graph import AXES_AS_INPUT, Writer
from rhulsv.models.formats.onnx.refusals import refusal
from rhulsv.models.formats.onnx.rules import answers_of
from rhulsv.models.formats.onnx.tensor import Tensor, apply, placeholder
from rhulsv.models.formats.onnx.writing import outputs_of, storable
from rhulsv.models.functions import DecisionFunctions, Hyperplanes
from rhulsv.models.rules import Classification, Regression, Rule
from rhulsv.models.steps.step import Step

LEAST_OPSET = 12
OPTIONS = {"zipmap": [True, False], "raw_scores": [True, False]}
"""These are the options of a classifier, as skl2onnx has them."""
LABEL_TYPES = {"O": data_types.StringTensorType, "i": data_types.Int64TensorType}


def register(*classes: type) -> None:
    """Enter some estimator classes in skl2onnx's tables, where its converters of ensembles look for them."""
    for each in classes:
        options = OPTIONS if issubclass(each, ClassifierMixin) else {}
        update_registered_converter(each, f"Rhulsv{each.__name__}", shape, convert, parser=_parse, options=options)


def declare(estimator: Any, scope: Any, inputs: list[Any]) -> list[Any]:
    """Return the variables for an estimator's outputs."""
    register(type(estimator))
    if is_regressor(estimator):
        names = ["variable"]
    elif not is_classifier(estimator):
        names = ["label", "scores"]
    elif hasattr(estimator, "predict_proba") and scope.get_options(estimator, {"zipmap": True})["zipmap"]:
        label, number = _label_type(estimator), data_types.FloatTensorType()
        maps = data_types.SequenceType(data_types.DictionaryType(label([None]), number))
        return [
            scope.declare_local_variable("output_label", label()),
            scope.declare_local_variable("output_probability", maps),
        ]
    else:
        names = ["label", "probabilities"]
    number = data_types.guess_tensor_type(inputs[0].type)
    return [scope.declare_local_variable(name, type(number)()) for name in names]


def shape(operator: Any) -> None:
    """Give the outputs of an estimator's operator their types and shapes."""
    estimator, rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    check_is_fitted(estimator)
    first, last = operator.outputs[0], operator.outputs[-1]
    if not is_regressor(estimator):
        first.type = _label_type(estimator)([rows] if is_classifier(estimator) else [rows, 1])
    if not isinstance(last.type, data_types.SequenceType):
        last.type.shape = [rows, None if _is_pairwise(estimator) else len(getattr(estimator, "classes_", [0]))]


def convert(scope: Any, operator: Any, container: Any) -> None:
    """Add the nodes of an estimator's operator to the graph that skl2onnx is building."""
    estimator, opset = operator.raw_operator, container.target_opset_onnx
    if opset < LEAST_OPSET:
        raise InputError(f"{type(estimator).__name__} needs a target_opset of {LEAST_OPSET} or more.")
    transform, functions, rule = _parts(estimator)
    is_raw = is_classifier(estimator) and container.get_options(estimator, {"raw_scores": False})["raw_scores"]
    rule = replace(rule, calibration=None) if is_raw or not hasattr(estimator, "predict_proba") else rule
    writer = Writer(opset, lambda stem: scope.get_unique_variable_name(f"rhulsv_{stem}"))
    parts = [apply("Cast", [_input(writer, each)], [[0.0]], to=np.dtype(float)) for each in operator.inputs]
    X = apply("Concat", parts, np.zeros((1, estimator.n_features_in_)), axis=1)
    outputs = outputs_of(X, transform, functions, rule, answer=partial(_answers, estimator)).values()
    named = {
        variable.full_name: _fitted(each, variable, rule)
        for variable, each in zip(operator.outputs, outputs, strict=False)
    }
    container.nodes += writer.nodes(named)
    container.initializers += writer.initializers
    needed = min(opset, max(AXES_AS_INPUT.values()))  # later opsets change nothing here, and fewer runtimes have them
    container.node_domain_version_pair_sets |= {(domain, 1 if domain else needed) for domain in writer.domains}


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(f"Rhulsv{type(model).__name__}", model)
    operator.inputs = inputs
    operator.outputs.extend(declare(model, scope, inputs))
    return operator.outputs


def _parts(estimator: Any) -> tuple[tuple[Step, ...], DecisionFunctions, Rule]:
    """Return the steps, the functions and the rule by which an estimator predicts."""
    if callable(getattr(estimator, "kernel", None)):
        raise refusal("a Python function as the kernel", "Train with a kernel such as rbf")
    if hasattr(estimator, "kernel"):
        machine = estimator.machine_
        steps, functions, rule = machine.transform, machine.functions, machine.rule
        rule = replace(rule, ties="margin") if getattr(estimator, "break_ties", False) else rule
    else:
        weights = np.atleast_2d(dense(estimator.coef_))
        steps, rule = (), Regression()
        functions = Hyperplanes(weights=weights, biases=np.zeros(len(weights)) + estimator.intercept_)
        if is_classifier(estimator):  # a score of exactly 0 goes to the first of two classes
            line, log_odds = float(np.finfo(float).tiny), np.tile([1.0, 0.0], (len(weights), 1))
            rule = Classification(
                classes=estimator.classes_, one_vs_one=len(weights) == 1, threshold=line, calibration=log_odds
            )
    if is_classifier(estimator):
        rule = replace(rule, classes=_labels(estimator))
    return steps, functions, rule


def _answers(estimator: Any, rule: Rule, scores: Tensor) -> dict[str, Any]:
    """A classifier has one output beside its label: its probabilities, or else its scores."""
    answers = answers_of(rule, scores)
    if not isinstance(rule, Classification):
        return answers
    if rule.calibration is not None:
        second, counts = answers["probabilities"], getattr(estimator, "n_support_", np.ones(1))
        if counts.any() and not counts.all():  # as in `predict_proba`, a class without weight has no chance at all
            second = (kept := second * (counts > 0)) / kept.sum(axis=1, keepdims=True)
    elif scores.shape[1] == 1:
        second = np.column_stack([-answers["scores"], answers["scores"]])
    else:
        second = -scores if _is_pairwise(estimator) else answers["scores"]
    return {"label": answers["label"], "second": second}


def _is_pairwise(estimator: Any) -> bool:
    return getattr(estimator, "decision_function_shape", "") == "ovo"


def _fitted(output: Tensor, variable: Any, rule: Rule) -> Tensor:
    """Return an output in the type and shape of its variable."""
    if isinstance(variable.type, data_types.SequenceType):
        assert rule.labels is not None
        key = "classlabels_strings" if rule.labels.dtype == object else "classlabels_int64s"
        return apply("ZipMap", [output.astype(np.float32)], output.example, **{key: rule.labels.tolist()})
    if output.dtype.kind == "f" and not isinstance(variable.type, data_types.DoubleTensorType):
        output = output.astype(np.float32)
    return output[:, None] if len(output.shape) == 1 and not isinstance(rule, Classification) else output


def _input(writer: Writer, variable: Any) -> Tensor:
    tensor = placeholder(0.0)
    writer.names[tensor.node, 0] = variable.full_name
    return tensor


def _labels(estimator: Any) -> Any:
    """In skl2onnx, classes are whole numbers or strings."""
    labels = storable(getattr(estimator, "classes_", np.array([-1, 1])))
    return labels if labels.dtype == object else labels.astype(np.int64)


def _label_type(estimator: Any) -> Any:
    return LABEL_TYPES[_labels(estimator).dtype.kind]
