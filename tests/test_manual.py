"""The README and the tutorial work as written, and the pages are all linked."""

import re
import shutil
from pathlib import Path

import pytest

from tests.console.conftest import predictions, rhulsv  # noqa: F401
from tests.shared import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", page.read_text("utf-8"))
    return {(page.parent / target).resolve() for target in targets}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)


def test_the_tutorials_commands_run_in_order(rhulsv, clone):  # noqa: F811
    for command in blocks(ROOT / "docs/tutorial.md", "sh").splitlines():
        outcome = rhulsv(command.removeprefix("rhulsv "))
        assert outcome.status == 0, (command, outcome.err)
    assert [row["pot"] for row in predictions("predicted.csv")] == ["P301", "P302", "P303"]
    assert all(Path(name).stat().st_size for name in ("fit.png", "moons.png", "grid.png", "moons.sv"))


def test_the_readmes_examples_learn_the_digits(rhulsv, clone):  # noqa: F811
    [command] = re.findall(r"\.venv/bin/(sv .*)", blocks(README, "sh"))
    assert rhulsv(command, "--json").json["test"]["accuracy"] > 0.85
    exec(blocks(README, "python"), names := {})
    assert (names["machine"].predict(names["data"].X) == names["data"].y).mean() > 0.95


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    assert [target for target in links(page) if not target.exists()] == []


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES} <= links(README)
