import numpy as np
import onnxruntime


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options)


def feed(session, X):
    """A matrix or a data frame as a session's inputs."""
    if isinstance(X, np.ndarray):
        return {session.get_inputs()[0].name: X}
    columns = {each.name: (each.type, X[[each.name]]) for each in session.get_inputs()}
    return {
        name: cells.astype(object).fillna("").to_numpy() if kind == "tensor(string)" else cells.to_numpy(float)
        for name, (kind, cells) in columns.items()
    }


def run(session, X):
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, feed(session, X)), strict=True))
