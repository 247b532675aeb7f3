import io

import numpy as np
import pytest

from rhulsv.data.layout import Layout

X, Y = [[1, 2], [3, 4], [5, 6]], [1, -1, 1]


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "3\n2\n1 2 1\n3 4 -1\n5 6 1\n",
        "\ufeff3 2\r\n\r\n1\t2\t+1\r\n 3 4 -1 # odd one out\r\n5.0 6e0 1",
        "3\n2\n1 2\n1\n3 4\n-1\n5 6\n1\n",
        "3\n2\n1\n2\n1\n3\n4\n-1\n5\n6\n1\n",
        "3 2\n1 2 1 3 4 -1 5 6 1\n",
        "3 2 1 2 1 3 4 -1 5 6 1\n",
        npz(X=np.array(X, np.uint8), y=Y),
    ],
)
def test_ordinary_forms_give_the_clean_result(read_text, text):
    data = read_text(text)
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


def test_examples_may_break_across_lines_and_blocks(read_text, tiny_blocks):
    values = np.arange(280).reshape(40, 7)
    data = read_text("40 6\n" + "\n".join(" ".join(map(str, line)) for line in values.reshape(-1, 4)))
    assert (values[:, :6] == data.X).all() and (data.y == values[:, 6]).all() and data.lines[:3].tolist() == [2, 3, 5]


@pytest.mark.parametrize(
    "text, line, promised, found",
    [
        ("4\n2\n1 2 1\n3 4 -1\n5 6 1\n", 1, "4 examples", "has 3 examples"),
        ("2\n2\n1 2 1\n3 4 -1\n5 6 1\n", 1, "2 examples", "has 3 examples"),
        ("1000000000000\n2\n1 2 1\n", 1, "1,000,000,000,000 examples", "has 1 example"),
        ("2\n3\n1 2 1\n3 4 -1\n", 3, "3 attributes", "has 3 values, not 4"),
        ("2\n9\n1 2 1\n3 4 -1\n", 1, "9 attributes", "6 values on 2 lines"),
        ("4\n2\n1 2 1\n3 4\n5 6 1 1\n7 8 1\n", 4, "2 attributes", "has 2 values"),
        ("6\n2\n1 2 1\n3 4\n5 6 1 1\n7 8 1\n7 8 1\n7 8 1\n", 4, "2 attributes", "has 2 values"),
    ],
)
def test_a_header_that_disagrees_with_the_rows_gives_both_counts(refusal, text, line, promised, found):
    error = refusal(text)
    assert error.line == line and promised in error.message and found in error.message


def test_a_bad_value_is_named_with_its_line(refusal):
    error = refusal("2 2\n1 2 1\n3 inf -1\n")
    assert error.line == 3 and "'inf'" in error.message


def test_new_rows_need_no_labels(read_text):
    assert read_text("2 2\n1 2\n3 4\n", like=Layout(2)).y is None
    assert read_text("2 2\n1 2\n3 4\n", machine="novelty").X.shape == (2, 2)
    assert read_text("3 2\n1 2 ?\n3 4 1\n5 6\n", like=Layout(2)).labelled.tolist() == [False, True, False]
    assert read_text(npz(X=X), like=Layout(2)).y is None
    assert read_text(npz(X=X, y=[1, np.nan, 2]), like=Layout(2)).labelled.tolist() == [True, False, True]


@pytest.mark.parametrize("content", ["1 2\n1 2 1\n", npz(X=X, y=Y)])
def test_another_width_than_in_training_is_refused(refusal, content):
    assert "2 attributes, but the machine was trained on 3" in refusal(content, like=Layout(3)).message


@pytest.mark.parametrize(
    "content, cause",
    [
        (npz(data=X), "no array X"),
        (npz(X=X, y=[1, 2]), "2 labels for 3 rows"),
        (npz(X=X, y=np.array([1, "a", None])), "Python objects"),
        (npz(X=[[1, np.inf]], y=[1]), "row 1, column 2"),
        (npz(X=X, y=Y)[:200], "damaged or cut short"),
    ],
    ids=range(5),
)
def test_a_bad_npz_is_refused(refusal, content, cause):
    assert cause in refusal(content).message


@pytest.mark.parametrize("text", ["2\n1\n\u22120.5\xa0\u22121\n3 1\n", "\u22121 1:\u22120.5\n1\xa01:3\n"])
def test_numbers_pasted_from_a_typeset_page_are_read(read_text, text):
    data = read_text(text)
    assert data.X.tolist() == [[-0.5], [3]] and data.y.tolist() == [-1, 1]
