"""The command's own behaviour, and progress."""

import pytest
from projects import attempt, shell

import polyphony
from polyphony import progress
from polyphony.cli import main
from polyphony.cli.predicting import Format
from polyphony.report.exports import EXPORTERS


def test_help_imports_no_heavy_library(tmp_path):
    code = "import sys, polyphony.cli as cli; cli.main(['--help']); print(*sys.modules)"
    words = shell(tmp_path, "python", "-c", code).split()
    assert {"init", "upgrade", "check", "predict", "score", "crossval", "sweep"} <= set(words)
    assert not {"torch", "numpy", "pydantic", "dvc"} & set(words[words.index("polyphony.cli") :])


def test_the_version_and_a_wrong_flag(tmp_path, capsys):
    main(["--version"])
    assert capsys.readouterr().out == f"{polyphony.__version__}\n"
    done = attempt(tmp_path, "polyphony", "predict", "a.mp4", "--out", "o", "--format", "pdf")
    assert done.returncode == 2
    assert "pdf" in done.stderr
    assert list(Format) == [*EXPORTERS, "mp4", "html"]


def test_a_misspelt_second_format_is_not_taken_for_a_video(tmp_path):
    done = attempt(
        tmp_path, "polyphony", "predict", "a.mp4", "--out", "o", "--format", "csv", "mp5"
    )
    assert done.returncode == 2
    assert "mp5" in done.stderr


def test_a_log_gets_whole_lines_and_no_cursor_moves(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    assert list(progress.progress("ab", "steps", total=5, initial=3)) == ["a", "b"]
    assert capsys.readouterr().err == "steps: 4 of 5, 0:00:00 left\nsteps: 5 of 5, 0:00:00 left\n"


def test_a_terminal_gets_a_bar_that_gives_the_cursor_back(monkeypatch, capsys):
    monkeypatch.setattr(progress, "BAR_DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with pytest.raises(ZeroDivisionError):
        for number in progress.progress([2, 1, 0], "steps"):
            assert 1 / number
    shown = capsys.readouterr().err
    assert "2/3" in shown
    assert shown.endswith("\x1b[?25h")
