"""What really happens to a run: wrong outputs, odd labels, interruptions, closed pipes and full disks."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rhulsv as package
from rhulsv.console.main import PROGRAMS
from tests.console.conftest import COMMAND, ENVIRONMENT, FIXED, exit_status, predictions, write_rows
from tests.shared import ROOT

WHOLE_NUMBERS = "kind,size,rings\n" + "".join(f"{'ab'[row % 2]},{row / 9:.2f},{row % 20}\n" for row in range(60))


@pytest.fixture
def untrained(blobs, monkeypatch):
    blobs()
    monkeypatch.setattr("rhulsv.console.programs.sv_run.train_and_report", lambda *_: pytest.fail("training began"))


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--save train.dat --force", "an input"),
        ("--predictions ./link.dat --force", "an input"),
        ("--save out --predictions out", "another output"),
        ("--save nowhere/m.sv", "no folder"),
        ("--save .", "a folder"),
        ("--save notes.txt", "--force"),
        ("--predictions notes.txt", "--force"),
        ("/dev/null a.sv --save b.sv", "Give one"),
        ("--plot picture.doc", ".png"),
        ("--start notes.txt --save notes.txt", "an input"),
        ("--set gama=1", "Did you mean gamma"),
        ("test.dat", "key = value"),
    ],
)
def test_a_bad_command_is_refused_before_training(rhulsv, untrained, flags, cause):
    Path("notes.txt").write_text("prediction,my notes")
    Path("link.dat").symlink_to("test.dat")
    before = contents()
    outcome = rhulsv("sv train.dat test.dat --auto", flags)
    assert outcome.status == 2 and cause in outcome.err and outcome.err.count("\n") == 1
    assert contents() == before


def test_parameters_in_the_place_of_the_test_set_are_recognised(rhulsv, blobs):
    blobs()
    Path("my.par").write_text("C = 7\ngamma = 1")
    result = rhulsv("sv train.dat my.par --json").json
    assert result["parameters"]["C"] == 7 and result["cv"]["score"] > 0.8
    assert "give /dev/null before" in rhulsv("sv train.dat my.par test.dat").err


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("sv train.dat test.dat m.sv", "--save m.sv"),
        ("loadsv test.dat m.sv", "Give m.sv first"),
        ("sv train.dat -c 10", "Did you mean --set C=VALUE?"),
        ("cv train.dat --class-weight=balanced", "Did you mean --set class_weight=VALUE?"),
        ("tune train.dat --lable 1", "Did you mean --label?"),
        ("paragen --gamma=1", "--gamma=1. See `paragen --help`."),
    ],
)
def test_a_slip_on_the_command_line_gets_its_remedy(rhulsv, untrained, command, remedy):
    outcome = rhulsv(command)
    assert outcome.status == 2 and remedy in outcome.err


def test_regression_on_a_column_of_text_is_refused_by_name(rhulsv):
    Path("rings.csv").write_text(WHOLE_NUMBERS)
    assert "kind holds text" in rhulsv("sv rings.csv --label kind --set machine=regression").err


@pytest.mark.parametrize(("labels", "cause"), [([1, 1], "only one class"), ([1, 2], "at least 0")])
def test_a_fault_found_in_training_names_the_file(rhulsv, labels, cause):
    write_rows("train.dat", np.array([[-1.0], [1.0]]), labels)
    message = rhulsv("sv train.dat /dev/null --quiet --set kernel=spline --set scaling=none --set C=1").err
    assert message.startswith("sv: train.dat: ") and cause in message


def test_an_unwritable_output_is_refused_before_training(rhulsv, untrained, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # permissions do not bind root
    assert "may not write" in rhulsv("sv train.dat --auto --save m.sv").err


def test_own_outputs_are_replaced_freely_and_others_with_force(rhulsv, blobs):
    blobs(3)
    Path("m.sv").write_text("mine")
    command = f"sv train.dat test.dat --save m.sv --predictions out.csv {FIXED}"
    assert rhulsv(command, "--force").status == rhulsv(command, "--set C=9").status == 0
    assert package.load("m.sv").parameters.C == 9


def test_a_warm_start_reaches_the_same_machine_in_fewer_steps(rhulsv, blobs):
    blobs()
    for flags in (f"--save cold.sv {FIXED}", "--start cold.sv --save warm.sv"):
        assert rhulsv("sv train.dat /dev/null", flags).status == 0
    cold, warm = package.load("cold.sv"), package.load("warm.sv")
    assert (
        warm.objective == pytest.approx(cold.objective, rel=1e-5)
        and warm.record.iterations < cold.record.iterations / 2
    )


def test_both_programs_draw_their_sets(rhulsv, blobs):
    blobs()
    rhulsv("sv train.dat test.dat --save m.sv --plot p.svg", FIXED)
    assert "Training set" not in Path("p.svg").read_text() and "Test set: 60 rows" in Path("p.svg").read_text()
    rhulsv("sv train.dat /dev/null --plot p.svg", FIXED)
    assert "Training set: 120 rows" in Path("p.svg").read_text()
    rhulsv("loadsv m.sv train.dat --plot p.svg")
    assert "Test set: 120 rows" in Path("p.svg").read_text()


def test_labels_stay_text(rhulsv):
    labels = ["=SUM(A1)", "[red]", 'a,"b"', "\x9b2Jwipe"]
    rows = [f'{row % 4 * 3 + row / 50},"{labels[row % 4].replace(chr(34), 2 * chr(34))}"\n' for row in range(24)]
    Path("odd.csv").write_text("x,label\n" + "".join(rows), encoding="utf-8-sig")
    outcome = rhulsv("sv odd.csv odd.csv --predictions out.csv --set class_weight=[red]:2", FIXED)
    assert all(label in outcome.out for label in labels[:3]) and "\x9b" not in outcome.out + outcome.err
    assert [row["prediction"] for row in predictions()[:4]] == ["'=SUM(A1)", *labels[1:]]


def test_sv_without_parameters_shows_the_menus_apart_from_the_results(rhulsv, blobs):
    blobs()
    outcome = rhulsv("sv train.dat test.dat --json", typed="1\n3\n1\n7\n0\n4\n2\n0\n0\ny\np.par\n")
    assert "General parameters" in outcome.err
    assert (outcome.json["parameters"]["C"], outcome.json["parameters"]["gamma"]) == (7, 2)
    assert rhulsv("sv train.dat test.dat p.par --json").json["objective"] == outcome.json["objective"]
    assert rhulsv("sv train.dat test.dat --json", typed="1\n3\n1\n7\n0\n4\n2\n").json["parameters"]["C"] == 7


def test_an_open_choice_stops_a_script_and_is_asked_at_a_terminal(rhulsv, terminal):
    Path("rings.csv").write_text(WHOLE_NUMBERS)
    outcome = rhulsv("sv rings.csv /dev/null", FIXED)
    assert outcome.status == 2 and "kind" in outcome.err and "rings" in outcome.err
    assert "--set machine=regression" in rhulsv("sv rings.csv /dev/null --label rings", FIXED).err
    child = terminal("sv", "rings.csv", "/dev/null", *FIXED.split())
    for question, answer in [("Which label?", "rings"), ("Which machine?", "regression")]:
        child.expect_exact(question)
        child.send(answer + "\r")
    child.expect_exact("Regression Estimation")
    assert exit_status(child) == 0


def test_ctrl_c_during_the_progress_bar_keeps_the_earlier_machine(rhulsv, blobs, terminal):
    blobs()
    rhulsv("sv train.dat /dev/null --save m.sv", FIXED)
    random = np.random.default_rng(0)
    write_rows("hard.dat", random.normal(size=(20_000, 3)), random.integers(2, size=20_000))
    before = contents()
    child = terminal("sv", "hard.dat", "/dev/null", "--save", "m.sv", "--set", "C=1e6", "--set", "gamma=30")
    child.expect_exact("0:00:")  # the clock beside the bar
    child.sendintr()
    assert exit_status(child) == 130 and contents().items() >= before.items()


@pytest.mark.parametrize("output", ["--save m.sv", "--predictions out.csv"])
def test_a_full_disk_keeps_the_earlier_file(rhulsv, blobs, monkeypatch, output):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    blobs()
    rhulsv("sv train.dat test.dat", FIXED, output)
    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    outcome = rhulsv("sv train.dat test.dat", FIXED, "--set C=9", output)
    assert outcome.status == 2 and "No space left" in outcome.err and contents() == before


def test_a_kill_while_saving_keeps_the_earlier_machine(rhulsv, blobs):
    blobs()
    rhulsv("sv train.dat /dev/null --save m.sv", FIXED)
    before = Path("m.sv").read_bytes()
    code = "import os, rhulsv; m = rhulsv.load('m.sv'); m.biases[0] = 5\n"
    code += "os.fsync = lambda _: os._exit(9); m.save('m.sv')"
    assert subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT).returncode == 9
    assert Path("m.sv").read_bytes() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_under_standard_output_is_one_message():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "--help"], env=ENVIRONMENT, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "rhulsv: No space left on device.\n")


def test_a_closed_pipe_does_not_stop_the_machine_being_saved(rhulsv, blobs):
    blobs()
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, *f"sv train.dat test.dat --save m.sv {FIXED}".split()]
    status = subprocess.run(command, env=ENVIRONMENT, stdout=writing, stderr=writing).returncode
    os.close(writing)
    assert status == 0 and package.load("m.sv").status == "optimal"


def in_shell(before, arguments, after=""):
    """Run a program from a shell, which can set its limits and close its streams."""
    command = ["sh", "-c", f'{before} exec "$@" {after}', "sh", *COMMAND, *arguments.split()]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)


@pytest.mark.parametrize("closing", ["<&- >&- 2>&-", ">&-"])
def test_closed_standard_streams_do_not_stop_a_run(rhulsv, blobs, closing):
    blobs()
    done = in_shell("", f"sv train.dat test.dat --save m.sv {FIXED}", closing)
    assert done.returncode == 0 and "Traceback" not in done.stderr and package.load("m.sv").status == "optimal"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a thread's stack to follow the limit")
def test_a_search_runs_where_there_is_no_room_for_a_thread(rhulsv, blobs):
    blobs()
    arguments = f"tune train.dat --auto --json --grid C=1,2 --grid gamma=1,2 --set threads=2 {FIXED}"
    done = in_shell("ulimit -s 1000000000000 || exit 77;", arguments)  # a petabyte for each thread's stack
    if done.returncode == 77:
        pytest.skip("the limit on the stack cannot be raised")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["grid"] == rhulsv(arguments).json["grid"]


def test_sigterm_while_saving_leaves_the_earlier_machine_and_nothing_else(rhulsv, blobs):
    blobs()
    rhulsv("sv train.dat /dev/null --save m.sv", FIXED)
    before = contents()
    code = "import os, signal, sys; from rhulsv.console.main import sv\n"
    code += "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); sys.exit(sv())"
    command = [sys.executable, "-c", code, *f"train.dat /dev/null --save m.sv {FIXED} --set C=9 --quiet".split()]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (143, "sv: terminated.\n") and contents() == before


@pytest.mark.parametrize("place", [0, 1, 2, 99])
def test_predictions_to_which_the_user_added_a_column_are_not_replaced(rhulsv, blobs, place):
    blobs()
    command = f"sv train.dat test.dat --predictions out.csv {FIXED}"
    rhulsv(command)
    rows = [line.split(",") for line in Path("out.csv").read_text().splitlines()]
    Path("out.csv").write_text("".join(",".join([*row[:place], "checked", *row[place:]]) + "\n" for row in rows))
    before, outcome = contents(), rhulsv(command)
    assert outcome.status == 2 and "--force" in outcome.err and contents() == before
    assert rhulsv(command, "--force").status == 0 and "checked" not in predictions()[0]


def test_a_machine_is_not_converted_to_an_unknown_ending(rhulsv, blobs):
    blobs()
    rhulsv("sv train.dat /dev/null --save m.sv", FIXED)
    for name in ("m.abc", "m.csv", "copy.sv"):
        outcome = rhulsv("convert m.sv", name)
        assert outcome.status == 2 and ".model" in outcome.err and not Path(name).exists()
    assert rhulsv("convert m.sv m.model").status == rhulsv("convert m.sv m.abc --to libsvm").status == 0
    assert Path("m.abc").read_text() == Path("m.model").read_text()


def test_running_out_of_memory_is_one_message(rhulsv, blobs, monkeypatch):
    blobs()
    monkeypatch.setattr("rhulsv.console.inputs.read", lambda *_, **__: np.empty(2**59, np.uint8))
    outcome = rhulsv("sv train.dat --auto")
    assert outcome.status == 2 and outcome.err.startswith("sv: Out of memory.")


def test_a_read_only_installation_works_and_says_that_it_compiles(rhulsv, blobs, tmp_path):
    """Files stand where the caches would go, which stops even root from writing them."""
    blobs()
    installed = shutil.copytree(ROOT / "rhulsv", "site/rhulsv", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in {path.parent for path in Path(installed).rglob("*.py")}:
        (folder / "__pycache__").touch()
    environment = {"PYTHONPATH": str(tmp_path / "site"), "HOME": os.devnull, "NUMBA_OPT": "0"}
    command = [sys.executable, "-m", "rhulsv", *f"sv train.dat test.dat {FIXED}".split()]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "Compiling" in done.stderr, done.stderr
    assert "Could not save" in done.stderr and "kept" not in done.stderr


@pytest.mark.parametrize("program", ["", *PROGRAMS])
def test_help_fits_a_terminal(rhulsv, monkeypatch, program):
    monkeypatch.setenv("COLUMNS", "80")
    text = rhulsv(program, "--help").out
    assert max(map(len, text.splitlines())) <= 80
    if program not in ("convert", "svm-predict", "svm-scale", "liblinear-predict", "compile"):
        assert "multi-class" in text and "regression" in text


def test_every_file_that_is_written_is_named(rhulsv, blobs):
    write_rows("new.txt", blobs()[2])
    for command, files in [
        (f"sv train.dat test.dat {FIXED} --save m.sv --predictions a.csv", ["m.sv", "a.csv"]),
        ("loadsv m.sv new.txt --predictions b.csv --plot b.svg", ["b.csv", "b.svg"]),
        (f"tune train.dat --auto --grid C=1,2 {FIXED}", ["best.par"]),
    ]:
        assert sorted(re.findall(r"^Saved the \w+ as (.*)\.$", rhulsv(command).err, re.MULTILINE)) == sorted(files)


def test_help_version_and_a_mistyped_program(rhulsv):
    assert all(name in rhulsv("--help").out for name in PROGRAMS)
    assert rhulsv("--version").out == rhulsv("sv --version").out == f"rhulsv {package.__version__}\n"
    assert "Did you mean loadsv?" in rhulsv("loadvs").err
    assert rhulsv().status == rhulsv("sv").status == 2
