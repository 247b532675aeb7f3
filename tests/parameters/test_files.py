import math
import tomllib
from contextlib import suppress

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rhulsv.errors import InputError
from rhulsv.parameters import files
from rhulsv.parameters.kinds import Choice
from rhulsv.parameters.schema import SETTINGS, Parameters

seeded = settings(phases=[Phase.generate], derandomize=True, database=None, deadline=None, max_examples=60)
names = st.text(min_size=1, max_size=8) | st.sampled_from(["=SUM(A1)", "[red]", 'a,"b"', "größe", "体重", "1.0", "#"])
columns = names.filter(str.strip) | st.integers(1, 99)
positive = st.floats(min_value=0, exclude_min=True, allow_infinity=False)
values = {name: st.sampled_from(list(s.kind.titles)) for name, s in SETTINGS.items() if isinstance(s.kind, Choice)} | {
    "C": positive | st.sampled_from([0, math.inf, "tune"]),
    "gamma": positive | st.just("scale"),
    "nu": st.floats(0.01, 1),
    "degree": st.integers(0, 100),
    "length_scales": st.lists(positive, min_size=1, max_size=4),
    "probability": st.booleans(),
    "positive": names,
    "label": columns,
    "ignore": st.lists(columns, max_size=3),
    "class_weight": st.just("balanced") | st.dictionaries(names, positive, min_size=1, max_size=3),
}
parameters = st.fixed_dictionaries({}, optional=values).map(lambda given: Parameters().changed(**given))

BY_HAND = """\
# Trial 7, größe in µm

C   = 10  # from the pilot
nu = 0.25 # a guess
kernel='poly'
ignore = [
  "id",  # not a measurement
]

[class_weight]
cat = 2  # rare
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("parameters") / "p.par"


@seeded
@given(parameters, parameters, st.sampled_from(["", BY_HAND]))
def test_what_is_written_or_edited_reads_back_the_same(path, first, second, original):
    files.write(first, path, original)
    assert files.read(path) == first
    edited = files.write(second, path, files.read_text(path))
    assert files.read(path) == second
    assert not original or all(note in edited for note in ("größe in µm", "the pilot", "a guess", "not a meas", "rare"))


@settings(seeded, max_examples=200)
@given(st.integers(0, len(BY_HAND)), st.integers(0, 9), st.binary(max_size=4) | st.sampled_from([*b"[]{}=.'#\n"]))
def test_damage_raises_only_our_own_error(path, start, length, patch):
    raw = BY_HAND.encode()
    path.write_bytes(raw[:start] + (bytes([patch]) if isinstance(patch, int) else patch) + raw[start + length :])
    with suppress(InputError):
        assert files.parse(files.render(Parameters(), files.read_text(path))) == Parameters()


@pytest.mark.parametrize("weights", [None, "balanced", {"emu": 3}])
def test_dotted_keys_can_be_edited(weights):
    original = "class_weight.cat = 2 # first\nC = 1\nclass_weight.dog = 1 # second\n"
    wanted = Parameters().changed(C=1, class_weight=weights)
    edited = files.render(wanted, original)
    assert files.parse(edited) == wanted and "first" in edited and "second" in edited


def test_a_new_file_has_flat_keys_with_a_comment_on_each():
    text = files.render(Parameters().changed(class_weight={"a": 2}))
    lines = text.splitlines()
    keyed = [number for number, line in enumerate(lines) if line and not line.startswith("#")]
    assert len(keyed) == len(tomllib.loads(text)) > 20
    assert all(lines[number - 1].startswith("# ") for number in keyed)


def test_editing_changes_only_the_value():
    before = files.parse(BY_HAND)
    assert files.render(before, BY_HAND) == BY_HAND
    assert files.render(before.changed(C=2), BY_HAND) == BY_HAND.replace("= 10 ", "= 2.0 ")
    assert files.render(before.changed(nu=None), BY_HAND) == BY_HAND.replace("nu =", "# nu =")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_editors_save_them(path, encoding, newline):
    text = 'label = "δ13C"\n' + BY_HAND
    path.write_bytes(text.replace("\n", newline).encode(encoding))
    assert files.read_text(path) == text


def test_accents_as_old_windows_editors_save_them_are_read_and_rewritten_as_utf8(path):
    text = 'label = "Größe"\n' + BY_HAND
    path.write_bytes(text.encode("cp1252"))
    files.write(files.read(path), path, files.read_text(path))
    assert path.read_bytes() == text.encode()


def test_a_pasted_non_breaking_space_is_a_space(path):
    path.write_bytes("C =\N{NO-BREAK SPACE}2.5".encode())
    assert files.read(path).C == 2.5


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("gama = 1", "Did you mean gamma"),
        ("c = 1", "Did you mean C"),
        ("C = -1", "at least 0"),
        ("kernel = rbf", 'Write it as kernel = "rbf"'),
        ("C = .5", "Write it as C = 0.5"),
        ("probability = True", "Write it as probability = true"),
        ("C = 0,5", "a number"),
        ("kernel = “rbf”", "straight quotes"),
        ("seed = 2", "seed is given twice"),
        ("+1 1:0.5 2:0.25", "key = value"),
        ("[expert]", "There is no parameter 'expert'"),
    ],
)
def test_a_mistake_is_named_with_its_file_line_and_remedy(path, line, remedy):
    path.write_text(f"# mine\nseed = 1\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=remedy) as raised:
        files.read(path)
    assert str(raised.value).startswith(f"{path}, line 3: ")


@pytest.mark.parametrize(
    "raw", [b"PK\x03\x04\x00\x81\x8d\xff" * 9, b"#" * (files.LARGEST_FILE + 1), b"C=" + b"[" * 9999], ids=len
)
def test_files_of_other_kinds_are_refused(path, raw):
    path.write_bytes(raw)
    with pytest.raises(InputError):
        files.read(path)


def test_typed_values_need_no_quotes_but_may_have_them():
    typed = ["C=1", "C = inf", "gamma=1/4", "positive=[red]", "label='a=b'", "ignore=id, 3", "categorical=[1]", "nu="]
    assert files.assignments([*typed, "class_weight={cat=2}"]) == {
        "C": math.inf,
        "gamma": 0.25,
        "positive": "[red]",
        "label": "a=b",
        "ignore": ("id", "3"),
        "categorical": (1,),
        "nu": None,
        "class_weight": {"cat": 2},
    }


@pytest.mark.parametrize("typed", ["C", "C=", "C=nan", "gamma=1/0", "kernal=rbf", "degree=2.5", "class_weight=cat"])
def test_a_bad_assignment_is_refused(typed):
    with pytest.raises(InputError):
        files.assignments([typed])
