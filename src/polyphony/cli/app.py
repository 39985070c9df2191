"""The list of commands."""

from collections.abc import Sequence
from typing import Annotated

import typer

from polyphony import __version__
from polyphony.cli import datasets, experiments, machine, predicting, projects
from polyphony.program import INTERRUPTED

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(projects.init)
app.command()(projects.upgrade)
app.command()(datasets.check)
app.command()(predicting.predict)
app.command()(predicting.live)
app.command()(datasets.study)
app.command()(datasets.score)
app.command()(projects.export)
app.command()(experiments.crossval)
app.command()(experiments.sweep)
app.command()(machine.doctor)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def polyphony(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Says what each hand does in every frame."""


def run(arguments: Sequence[str]) -> None:
    try:
        app(_repeat_format(arguments), prog_name="polyphony")
    except SystemExit as stop:  # Typer ends every command so, and Ctrl-C too.
        if stop.code == INTERRUPTED:
            raise KeyboardInterrupt from None
        if stop.code:
            raise


def _repeat_format(arguments: Sequence[str]) -> list[str]:
    """`--format csv mp4` as `--format csv --format mp4`: typer's options take one value each."""
    repeated: list[str] = []
    for argument in arguments:
        follows_a_format = repeated[-2:-1] == ["--format"]
        if follows_a_format and not argument.startswith("-"):
            repeated.append("--format")
        repeated.append(argument)
    return repeated
