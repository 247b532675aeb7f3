import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from rhulsv.arrays import dense, is_sparse
from rhulsv.data.layout import Layout
from rhulsv.data.reading import read
from tests.shared import data_file, needs_data

CLEAN = "1 1:0.5 3:-2\n-1 2:4\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "+1 3:-2 1:.5\n-1.0 2:4e0",
        "\ufeff# made by hand\r\n1\tqid:7 1:0.5 3:-2 # first\r\n\r\n-1 qid:7 2:4 3:0 \r\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        "1 0:0.5 2:-2\n-1 1:4\n",
    ],
)
def test_ordinary_forms_give_the_clean_result(read_text, text):
    data = read_text(text)
    assert data.X.tolist() == [[0.5, 0, -2], [0, 4, 0]] and data.y.tolist() == [1, -1]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("1 2:1 1:3 2:5", "Index 2 appears twice"),
        ("1,2 1:1", "multi-label"),
        ("1 1:nan", "not a finite number"),
        ("1 1:inf", "not a finite number"),
        ("1 1:1e999", "not a finite number"),
        ("1 1:0,5", "not a finite number"),
        ("1 1:1_000", "not a finite number"),
        ("1 1:2:3", "not a finite number"),
        ("1 1: 2", "'1:' is not an index:value pair"),
        ("1 1:1 7", "'7' is not an index:value pair"),
        ("1 -1:1", "not an index:value pair"),
        ("1 1.5:1", "not an index:value pair"),
        ("1 2000000000:1", "limit of 16,777,216"),
        ("nan 1:1", "label 'nan'"),
        ("cat 1:1", "label 'cat'"),
        ("1 1:1\0\0 2:1", "zero byte"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(refusal, tiny_blocks, line, cause):
    error = refusal(CLEAN * 10 + line + "\n" + CLEAN)
    assert error.line == 21 and cause in error.message


def test_the_training_files_first_index_applies_to_the_test_file(read_text, refusal):
    from_zero = read_text("1 0:1 2:3\n-1 1:2\n").layout
    assert read_text("1 1:5\n", like=from_zero).X.tolist() == [[0, 5, 0]]
    assert refusal("1 1:5\n1 0:5\n", like=read_text(CLEAN).layout).line == 2


def test_a_machine_from_arrays_takes_either_first_index(read_text):
    for text in ("1 0:5 1:6\n", "1 1:5 2:6\n"):
        assert read_text(text, like=Layout(3)).X.tolist() == [[5, 6, 0]]


def test_a_narrower_file_is_padded_and_a_wider_one_noted(read_text):
    layout = read_text(CLEAN).layout
    narrower, wider = read_text("1 1:7\n", like=layout), read_text("1 1:7 5:1\n", like=layout)
    assert narrower.X.tolist() == [[7, 0, 0]] and not narrower.notes
    assert wider.X.toarray().tolist() == [[7, 0, 0, 0, 1]] and "5 attributes" in wider.notes[0]


def test_memory_follows_the_data_and_not_the_largest_index(read_text):
    X = read_text("1 16000000:1\n-1 1:1\n1 2:1\n").X
    assert is_sparse(X) and X.nnz == 3 and X.indices.dtype == np.int32


def test_rows_without_a_label_are_predicted_but_not_trained_on(read_text):
    text = "1 1:1\n1:2\n? 1:3\n-1 1:4\n"
    training = read_text(text)
    assert (training.lines.tolist(), training.numbers.tolist()) == ([1, 4], [0, 3]) and "2 rows" in training.notes[0]
    assert read_text(text, like=training.layout).labelled.tolist() == [True, False, False, True]
    assert read_text("1:2\n1:3\n", like=training.layout).y is None


def test_rows_of_zeros_at_the_top_are_no_rhul_header(read_text):
    assert read_text("1\n0\n1 1:2\n").y.tolist() == [1, 0, 1]


@pytest.mark.parametrize("labels", [["cat", "dog"], [2**60, 2**60 + 1], [0.2, 0.7]])
def test_labels_come_back_as_given(read_text, labels):
    assert read_text(f"{labels[0]} 1:1\n{labels[1]} 1:2\n").y.tolist() == labels


def test_kernel_values_follow_the_serial_numbers(read_text):
    training = read_text("1 0:3 1:31 2:32 3:33\n-1 0:1 1:11 2:12 3:13\n", kernel="precomputed")
    assert training.X.tolist() == [[33, 31], [13, 11]]
    assert read_text("1 0:? 1:5 3:7\n", like=training.layout).X.tolist() == [[7, 5]]
    assert read_text("1 1:2\n-1 1:1\n", kernel="precomputed").X.shape == (2, 2)


def test_blocks_with_small_and_large_indices_join_into_one_matrix(read_text, tiny_blocks):
    indices = [1, 255, 256, 65_535, 65_536, 300_000]
    data = read_text("".join(f"1 {index}:2\n" * 20 for index in indices))
    assert data.X.indices.dtype == np.int32 and (data.X.indices[::20] + 1).tolist() == indices


def test_a_column_setting_is_refused(refusal):
    assert "ignore names a table's column" in refusal(CLEAN, ignore=[2]).message


def test_a_file_of_many_blocks_reads_as_scikit_learn_reads_it(tmp_path):
    random, path = np.random.default_rng(0), str(tmp_path / "large")
    X = random.normal(size=(14_000, 20)) * 10.0 ** random.integers(-9, 9, 20) * (random.random((14_000, 20)) < 0.8)
    dump_svmlight_file(X, random.integers(3, size=len(X)), path)
    (X, y), data = load_svmlight_file(path), read(path)
    assert (X.toarray() == data.X).all() and (data.y == y).all()


@needs_data
@pytest.mark.parametrize("name", ["heart_scale", "svmguide1", "svmguide2", "svmguide3"])
def test_public_files_read_as_scikit_learn_reads_them(name):
    (X, y), data = load_svmlight_file(data_file(name)), read(data_file(name))
    assert (dense(data.X) == X.toarray()).all() and (data.y == y).all()


def test_a_table_given_as_libsvm_text_is_named(refusal):
    assert "row of a table" in refusal("size,class\n1,a\n", format="libsvm").message
