"""A machine that was trained on a table reads its raw columns in onnxruntime as it does in rhulsv."""

import numpy as np
import pandas as pd
import pytest

import rhulsv
from tests.deployment.common import run

FIXED = {"C": 2, "gamma": 0.3}
WORDS = ["north", "NORTH", " North", "south.", "new york", "New York ", "atlantis", "", "NA", "?", None, "unknown"]
NUMBERS = [np.nan, -999, -9999, -999.25, -99999.9, -8888, -1000, -99, 0, 7.5, 999, 1e6]


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"r{row}" for row in range(150)],
            "height": random.normal(170, 10, 150),
            "region": random.choice(np.array(["North", "South", "New York", None]), 150),
            "depth": random.normal(5, 1, 150),
            "colour": random.choice(["red", "grün"], 150),
            "balance": random.normal(0, 2000, 150),
            "tick": random.choice(np.array(["x", None]), 150),
            "member": random.random(150) < 0.5,
        }
    )
    y = np.where(frame.height / 10 + frame.depth + (frame.region == "North") > 22.3, "yes", "no")
    frame.loc[::9, "height"], frame.loc[::11, "depth"] = np.nan, -999
    return frame, y


def awkward(frame):
    """Copies of some rows, in each of which one column has odd cells."""
    rows, odd = frame[: len(WORDS)], {"region": WORDS, "colour": WORDS, "tick": WORDS}
    odd |= {"height": NUMBERS, "depth": NUMBERS, "balance": NUMBERS}
    return pd.concat([frame, *(rows.assign(**{name: cells}) for name, cells in odd.items())])


def test_there_is_an_input_for_each_column_that_is_used(exported, table):
    inputs = exported(rhulsv.train(*table, **FIXED)).get_inputs()
    assert [each.name for each in inputs] == list(table[0])[1:]
    assert [each.type for each in inputs[:2]] == ["tensor(double)", "tensor(string)"]
    assert all(each.shape == ["rows", 1] for each in inputs)


@pytest.mark.parametrize(
    "settings", [{}, {"scaling": "robust"}, {"scaling": "learned"}, {"missing": ["unknown", "-99", "999"]}], ids=str
)
def test_gaps_codes_and_unseen_words(agrees, table, settings):
    frame, y = table
    agrees(rhulsv.train(frame, y, **FIXED | settings), awkward(frame))


def test_a_word_is_known_in_any_case(agrees, exported, table):
    frame = table[0].assign(genes=np.resize(["AA", "Aa", "aa"], 150))
    words = {"region": ["nORTH", "", "nEW yORK ", "nUll"], "colour": ["rEd", "gRüN", "GRÜN", "赤"]}
    new = frame[:4].assign(**words, genes=["aA", "Aa", "aa", "AA"])
    agrees(machine := rhulsv.train(frame, table[1], **FIXED), new)
    assert not len(run(exported(machine), new[:0])["label"])


def test_numbers_as_categories(agrees, table):
    frame = table[0].assign(zone=np.arange(150) % 3 + 1)
    new = frame[:5].assign(zone=["1", "2.0", "3", "4", ""])
    agrees(rhulsv.train(frame, table[1], **FIXED, categorical=["zone"]), new)


def test_a_date_is_given_in_seconds(agrees):
    random = np.random.default_rng(0)
    seconds = random.integers(-(10**7), 10**8, 120).astype(float)
    seconds[::10] = np.nan
    frame = pd.DataFrame({"when": pd.to_datetime(seconds, unit="s"), "x": random.normal(size=120)})
    machine = rhulsv.train(frame, frame.x + np.nan_to_num(seconds) / 10**8, **FIXED, date=["when"])
    assert machine.layout.columns[0].span == 7
    agrees(machine, frame, frame.assign(when=seconds))


def test_columns_may_have_the_names_of_outputs_and_nodes(exported):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=["label_", "scores", "Concat4", "µ g"])
    machine = rhulsv.train(frame, frame.scores > 0, **FIXED)
    outputs = run(exported(machine), frame)
    assert list(outputs) == ["label", "scores_2"]
    assert (outputs["label"] == machine.predict(frame)).all()


def test_free_text_is_refused_by_its_column(table, tmp_path):
    frame = table[0].assign(remark=[f"the plant {row} looks {word}" for row, word in enumerate(table[1])])
    with pytest.raises(rhulsv.InputError, match="the text in the column remark. Train with that column in ignore"):
        rhulsv.train(frame, table[1], **FIXED, text=["remark"]).to_onnx(tmp_path / "text.onnx")
