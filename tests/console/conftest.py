import io
import json
import os
import sys
from dataclasses import dataclass

import pexpect
import pytest

from rhulsv.console.main import run
from tests.shared import ROOT

COMMAND = [sys.executable, "-m", "rhulsv"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm"}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def rhulsv(tmp_path, monkeypatch, capsys):
    """Runs a program in this process, in an empty folder. Text is split at spaces; paths are passed whole."""
    monkeypatch.chdir(tmp_path)

    def call(*parts, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        status = run([word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def terminal(tmp_path):
    """Starts a program in a real pseudo-terminal of 80 x 24."""
    children = []

    def start(*arguments):
        command = [*COMMAND, *map(str, arguments)]
        options = {"cwd": tmp_path, "env": ENVIRONMENT, "dimensions": (24, 80), "encoding": "utf-8", "timeout": 10}
        child = pexpect.spawn(command[0], command[1:], **options)
        child.delaybeforesend = None
        children.append(child)
        return child

    yield start
    for child in children:
        child.close(force=True)


def exit_status(child):
    child.expect(pexpect.EOF)
    assert "Traceback" not in child.before
    return child.wait()
