"""The manual's examples work as written, and its pages are all linked."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import rhulsv as package
from tests.console.conftest import predictions, rhulsv, write_rows  # noqa: F401
from tests.shared import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
# The others need a cluster, a GPU or minutes of benchmarks, or have a test of their own.
OTHERS = ("architecture", "clusters", "gpu", "performance", "tutorial")
RUNNABLE = [page for page in (README, *PAGES) if page.stem not in OTHERS]
COMMAND = r"(printf \S+ (?P<typed>.*) \| )?(?P<words>(rhulsv|sv|loadsv|paragen|svm-\w+) [^>]*)( > (?P<output>\S+))?"


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def commands(page):
    """What is typed into each, its words, and where its output goes. Synopses, which have brackets, are left out."""
    code = re.findall(r"```sh\n((?s:.*?))```|^ {4}(.*\n)", page.read_text("utf-8"), re.MULTILINE)
    for line in "".join(fenced or indented for fenced, indented in code).splitlines():
        found = re.fullmatch(COMMAND, line.partition("#")[0].strip())
        if found and "[" not in line:
            yield (found["typed"] or "").replace(" ", "\n"), found["words"].removeprefix("rhulsv "), found["output"]


def links(page):
    """The file that each link leads to, and the section of it, which may be empty."""
    targets = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)]*)\)", page.read_text("utf-8"))
    return {((page.parent / (file or page.name)).resolve(), section) for file, section in targets}


def sections(page):
    """The names by which links reach a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def users_files(rhulsv, clone):  # noqa: F811
    """The files that the manual supposes a reader to have. Returns the arrays that it supposes in Python."""
    X = np.random.default_rng(0).normal(size=(60, 6)).round(3)
    y = np.where(X[:, 0] + X[:, 1] > 0, 1, -1)
    cells = [
        [f"r{number}", *row, "cat" if label > 0 else "dog"]
        for number, (row, label) in enumerate(zip(X, y, strict=True))
    ]
    for name, width in {"train": 8, "test": 8, "new": 7, "normal": 7}.items():
        rows = [["id", *"abcdef", "species"], *cells]
        Path(f"{name}.csv").write_text("".join(",".join(map(str, row[:width])) + "\n" for row in rows))
    for name in ("train", "test"):
        write_rows(f"{name}.dat", X, y)
        rhulsv(f"convert {name}.dat {name} --to libsvm")
    Path("params.par").write_text("C = 1\ngamma = 0.2")
    return {"rhulsv": package, "X": X[:50], "y": y[:50], "X_new": X[50:], "y_new": y[50:]}


@pytest.mark.parametrize("page", [page for page in RUNNABLE if any(commands(page))], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(rhulsv, users_files, page):  # noqa: F811
    for typed, words, output in commands(page):
        outcome = rhulsv(words, typed=typed)
        assert outcome.status == 0, (words, outcome.err)
        if output:
            Path(output).write_text(outcome.out)


@pytest.mark.parametrize("page", [page for page in RUNNABLE if blocks(page, "python")], ids=lambda page: page.name)
def test_a_pages_python_prints_what_its_comments_say(users_files, page, capsys):
    exec(code := blocks(page, "python"), users_files)
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)


def test_the_tutorials_commands_run_in_order(rhulsv, clone):  # noqa: F811
    for command in blocks(ROOT / "docs/tutorial.md", "sh").splitlines():
        outcome = rhulsv(command.removeprefix("rhulsv "))
        assert outcome.status == 0, (command, outcome.err)
    assert [row["pot"] for row in predictions("predicted.csv")] == ["P301", "P302", "P303"]
    assert all(
        Path(name).stat().st_size
        for name in ("held.png", "columns.png", "fit.png", "moons.png", "grid.png", "moons.sv")
    )


def test_the_readmes_examples_learn_the_digits(rhulsv, clone):  # noqa: F811
    [command] = re.findall(r"\.venv/bin/(sv .*)", blocks(README, "sh"))
    assert rhulsv(command, "--json").json["test"]["accuracy"] > 0.85
    exec(blocks(README, "python"), names := {})
    assert (names["machine"].predict(names["data"].X) == names["data"].y).mean() > 0.95


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file.name, name) for file, name in links(page) if name and sections(file).count(name) != 1] == []


def test_the_code_names_only_pages_that_exist():
    sources = (path.read_text("utf-8") for folder in ("rhulsv", "tests") for path in (ROOT / folder).rglob("*.py"))
    named = {name for source in sources for name in re.findall(r"docs/([\w-]+\.md)", source)}
    assert named - {page.name for page in PAGES} == set()


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES} <= {file for file, _ in links(README)}
