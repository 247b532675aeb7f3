"""Free text as a user meets it: in files, frames and lists."""

import subprocess
import sys

import numpy as np
import pandas
import polars
import pytest

import rhulsv as package
from rhulsv.errors import InputError
from tests.console.conftest import ENVIRONMENT, predictions, write_table
from tests.shared import DATA, needs_data
from tests.text.conftest import TELLING, reviews

LINEAR = {"kernel": "linear", "C": 1}
FIRST, LAST = ["Anna", "Jan van", "Mary Jo", "Li", "Omar"], ["Smith", "der Berg", "Wei", "Al Said", "Ng", "Ross"]
NAMES = [f"{first} {last}" for first in FIRST for last in LAST]


def role(read_text, name, cells, **settings):
    rows = "".join(f'"{cell}",{row * 7 % 11},{"ab"[row % 2]}\n' for row, cell in enumerate(cells))
    return read_text(f"{name},x,label\n{rows}", **settings).layout.columns[0].role


@pytest.mark.parametrize(
    "name, cells, expected",
    [
        ("said", reviews(30)[0], "text"),
        ("said", [text.upper() for text in reviews(30)[0]], "text"),
        ("said", [f"今天的天气{chr(0x4E00 + at)}很好我们出去" for at in range(30)], "text"),
        ("said", [f"วันนี้อากาศดีมาก{chr(0xE01 + at)}" for at in range(30)], "text"),
        ("comment", [text[:12] for text in reviews(30)[0]], "text"),
        ("who", NAMES, "identifier"),
        ("who", [f"{name}, Mr. John Henry" for name in NAMES], "identifier"),
        ("Firm name", [f"The {name} and sons company of York" for name in NAMES], "identifier"),
        ("who", [f"王小{chr(0x4E00 + at)}" for at in range(30)], "identifier"),
        ("code", [f"AB {at} x-{at}" for at in range(30)], "identifier"),
        ("answer", ["I do not agree at all", "I agree with it fully"] * 15, "category"),
    ],
)
def test_text_is_told_from_names_and_categories(read_text, name, cells, expected):
    assert role(read_text, name, cells) == expected


def test_settings_overrule_the_look(read_text, refusal):
    assert role(read_text, "who", NAMES, text="who") == "text"
    assert role(read_text, "said", reviews(30)[0], categorical="said") == "category"
    assert "no column 'what'" in refusal("who,label\nx,a\n", text="what").message
    assert "list it in text" in refusal("who,label\n" + "".join(f"{name},a\n" for name in NAMES)).message


@pytest.mark.parametrize("header", ["", "v1\tv2\n"])
def test_text_in_the_last_column_is_not_the_label(read_text, header):
    texts, labels = reviews(40)
    data = read_text(header + "".join(f"{label}\t{text}\n" for label, text in zip(labels, texts, strict=True)))
    assert data.y.tolist() == labels.tolist() and data.layout.columns[1].role == "text"


def test_several_columns_before_the_text_bring_a_question(refusal):
    rows = "".join(f"{row % 5},{row % 2},{text}\n" for row, text in enumerate(reviews(40)[0]))
    assert list(refusal(f"stars,paid,review\n{rows}").candidates) == ["stars", "paid"]


@pytest.mark.parametrize("classes", [("good", "bad"), ("good", "bad", "odd")])
def test_a_file_of_text_needs_no_settings(rhulsv, classes):
    (texts, labels), (new, truth) = reviews(150, classes), reviews(40, classes, seed=1)
    write_table("t.csv", review=texts, label=labels)
    write_table("new.csv", review=[*new, "", "qqq 天"])
    result = rhulsv("sv t.csv --auto --json --save m.sv").json
    assert result["parameters"]["kernel"] == "linear" and result["cv"]["score"] > 0.95
    assert rhulsv("loadsv m.sv new.csv --predictions out.csv").status == 0
    assert [row["prediction"] for row in predictions()][:-2] == truth.tolist()
    explained = rhulsv("explain m.sv t.csv --json").json
    assert explained["left_out"] and len(explained["words"]) == len(classes)
    for each in explained["words"]:
        assert set(each["words"][: len(TELLING[each["favours"]])]) == set(TELLING[each["favours"]])
    assert "superb" in rhulsv("explain m.sv t.csv").out


@pytest.mark.parametrize("header", ["", "review\n"])
def test_a_later_file_may_have_a_text_on_each_line(read_text, header):
    texts, labels = reviews(40)
    layout = read_text("review,label\n" + "".join(map("{},{}\n".format, texts, labels))).layout
    new = ["superb, and long", "a; b; c", '"so" long, was it', "the plot was very long", '"open', "film"]
    expected = read_text(
        "id,review\n" + "".join('1,"{}"\n'.format(text.replace('"', '""')) for text in new), like=layout
    )
    assert np.array_equal(read_text(header + "\n".join(new), like=layout).X, expected.X)


def test_between_tabs_a_stray_quote_is_a_letter(read_text, tiny_blocks):
    texts, labels = reviews(40)
    texts[3], texts[20], texts[30] = '"Yes" she said to me', '"in quotes\nover lines"', '"and never closed'
    data = read_text("".join(map("{}\t{}\n".format, labels, texts)), label=1)
    assert data.y.tolist() == labels.tolist() and data.lines[-1] == 41


def test_what_tune_writes_trains_the_same_machine(rhulsv):
    texts, labels = reviews(90, ("good", "bad", "odd"))
    write_table("t.csv", review=texts, label=labels)
    result = rhulsv("tune t.csv --json --out t.par").json
    assert len({point["C"] for point in result["grid"]}) == len(result["grid"])
    trained = rhulsv("sv t.csv t.csv t.par --json").json["parameters"]
    assert all(trained[name] == result["best"][name] for name in ("kernel", "C", "loss", "multiclass_method"))


@pytest.mark.parametrize("command", ["cv", "cv --set kernel=linear --set C=1", "tune --grid C=1,2"])
def test_noise_scores_as_noise_though_the_weights_read_the_labels(rhulsv, command):
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijk"), 5)) for _ in range(2000)]
    write_table("t.csv", said=[" ".join(random.choice(words, 30)) for _ in range(200)], label=["a", "b"] * 100)
    assert rhulsv(command, "t.csv --json").json["score"] < 0.62


def test_lists_arrays_series_and_frames_are_alike(tmp_path):
    (texts, labels), new = reviews(60), [*reviews(9, seed=1)[0], None]
    machine = package.train(texts, labels, **LINEAR)
    expected = machine.decision_function(new)
    for kind in (tuple, pandas.Series, polars.Series, lambda items: np.array(items, object)):
        assert (package.train(kind(texts), labels, **LINEAR).decision_function(kind(new)) == expected).all()
    framed = package.train(pandas.DataFrame({"review": texts}), labels, **LINEAR)
    assert (framed.decision_function(new) == expected).all()
    assert (machine.decision_function(np.array(new[:9])) == expected[:9]).all()
    machine.save(tmp_path / "m.sv")
    assert (package.load(tmp_path / "m.sv").decision_function(new) == expected).all()
    with pytest.raises(InputError, match="single string"):
        machine.predict("a superb film")


def test_a_list_of_single_words_is_text_too():
    words = [f"{stem}{ending}" for stem in ("walk", "talk", "jump", "look", "cook") for ending in ("ed", "ing")]
    assert package.train(words, ["past", "now"] * 5, **LINEAR).predict(["played", "playing"]).tolist() == [
        "past",
        "now",
    ]


def test_the_saved_machine_holds_no_training_texts_and_predicts_without_numba(tmp_path):
    texts, labels = reviews(2000, sure=0.5)
    machine = package.train(texts, labels, **LINEAR)
    machine.save(tmp_path / "m.sv")
    assert (tmp_path / "m.sv").stat().st_size < machine.transformed(texts).nnz and len(machine.support) > 500
    code = "import sys, rhulsv; print(*rhulsv.load('m.sv').predict(['superb']), 'numba' in sys.modules)"
    said = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert said.stdout == "good False\n"
    assert package.train(texts, labels, start=machine, **LINEAR).objective == pytest.approx(machine.objective, rel=1e-4)
    assert not machine.explain(*reviews(50, seed=1)).estimate.left_out


def test_regression_probabilities_and_novelties():
    (texts, labels), (new, truth) = reviews(120), reviews(30, seed=1)
    stars = np.where(labels == "good", 5, 1) + np.random.default_rng(0).normal(size=120) / 4
    machine = package.train(texts, stars)
    assert np.abs(machine.predict(new) - np.where(truth == "good", 5, 1)).mean() < 0.6
    assert set(machine.explain(texts, stars).words[0]["words"][:3]) == set(TELLING["good"])
    chances = package.train(texts, labels, probability=True).predict_proba(new)
    assert np.where(truth == "good", chances[:, 1], chances[:, 0]).mean() > 0.9
    normal = package.train(texts, machine="novelty")
    assert (normal.predict(new) == 1).mean() > 0.75 and normal.predict(["buy cheap pills online now"]) == [-1]


def table(count, seed):
    """A ring in two numbers, and a text, each of which adds to the target."""
    random, (texts, labels) = np.random.default_rng(seed), reviews(count, seed=seed + 10)
    frame = pandas.DataFrame({"a": random.normal(size=count), "review": texts, "b": random.normal(size=count)})
    return frame, np.hypot(frame.a, frame.b).to_numpy() + random.normal(size=count) / 20, labels


def test_useless_text_leaves_a_table_as_good_as_it_was():
    (frame, ring, _), (new, _, _) = table(150, 0), table(50, 1)
    expected = package.train(frame[["a", "b"]], ring).predict(new)
    assert package.train(frame, ring).predict(new) == pytest.approx(expected, abs=0.02)


def test_text_and_columns_both_count(tmp_path):
    (frame, ring, labels), (new, new_ring, truth) = table(200, 0), table(100, 1)
    assert (package.train(frame, labels).predict(new) == truth).mean() > 0.97
    package.train(frame, y := ring + (labels == "good")).save(tmp_path / "m.sv")
    machine = package.load(tmp_path / "m.sv")
    assert np.std(machine.predict(new) - new_ring - (truth == "good")) < 0.4  # either alone leaves 0.5 or more
    explanation = machine.explain(frame, y)
    assert explanation.estimate.left_out and all(each["interval"][0] > 0 for each in explanation.importance)
    assert set(explanation.words[1]["words"][:3]) == set(TELLING["bad"])
    with pytest.raises(InputError, match="needs a, review, b"):
        machine.predict(["a superb film"])


def test_a_megabyte_in_one_cell_is_read_whole(rhulsv):
    texts, labels = reviews(40)
    write_table("t.csv", review=["the plot, " * 100_000 + "zebra", *texts[1:]], label=labels)
    write_table("new.csv", review=["the plot, " * 100_000, "the plot, " * 100_000 + "zebra"])
    data = package.read("t.csv")
    assert data.X[[0]].max() == 100_000 and np.diff(package.read("new.csv", like=data.layout).X.sum(axis=1)) > 0
    assert rhulsv("cv t.csv --json --set kernel=linear --set C=1").json["score"] > 0.7


@needs_data
def test_polarity(rhulsv):
    assert rhulsv("cv --json", DATA / "structured" / "polarity.csv.xz").json["score"] >= 0.79
