import numpy as np
import onnx
import pytest

from tests.console.conftest import rhulsv  # noqa: F401
from tests.deployment.common import run, session_of


@pytest.fixture
def exported(tmp_path):
    """Returns onnxruntime's session for a machine, whose file must pass ONNX's own checks."""

    def export(machine):
        machine.to_onnx(path := tmp_path / "machine.onnx")
        onnx.checker.check_model(path, full_check=True)
        return session_of(path)

    return export


@pytest.fixture
def agrees(exported):
    """Asserts that every output is what the machine gives, and returns the outputs."""

    def check(machine, X, fed=None):
        if isinstance(X, np.ndarray):
            X = (fed := X.astype(np.float32)).astype(float)
        outputs = run(exported(machine), X if fed is None else fed)
        expected = {"value": machine.predict(X)}
        if machine.rule.is_discrete:
            expected = {"label": machine.predict(X), "scores": machine.decision_function(X)}
            expected |= {} if machine.calibration is None else {"probabilities": machine.predict_proba(X)}
        assert list(outputs) == list(expected)
        for name, values in expected.items():
            assert outputs[name].shape == values.shape
            if name == "label":
                assert outputs[name].tolist() == values.tolist()
            else:
                np.testing.assert_allclose(outputs[name], values, rtol=1e-9, atol=1e-9)
        return outputs

    return check
