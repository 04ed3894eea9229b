"""cuinspect run"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from inspector.cli.console import echo, echo_blocks, echo_json
from inspector.cli.options import COULD_NOT, FINDING, CompilingCommand, Settings, shared_options

if TYPE_CHECKING:
    from inspector.api.programs import CompiledProgram
    from inspector.model.run import Run


@click.command(cls=CompilingCommand)
@click.argument("sources", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SOURCE...")
@click.option("--arg", "arguments", multiple=True, metavar="WORD", help="Pass an argument to the program; repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the program's output inside it.")
@click.option("-o", "--output", type=click.Path(path_type=Path), metavar="FILE.html", help="Also write a report.")
@shared_options
def run(
    sources: tuple[Path, ...], arguments: tuple[str, ...], as_json: bool, output: Path | None, settings: Settings
) -> None:
    """Run a CUDA program on a simulated GPU, and check it for errors.

    The host code runs on this machine with your rights, so run only programs that you trust. Exits with status 0 if the
    program does and nothing is found, 1 otherwise, and 2 if the program could not be simulated.
    """
    from inspector.api.file_kinds import PAGE_SUFFIXES
    from inspector.api.programs import compile_program
    from inspector.cli.output import Output
    from inspector.cli.progress import progress_of

    request = settings.request(sources[0])
    if len(request.archs) > 1:
        raise click.UsageError("A run simulates one GPU, so -a takes one architecture.")
    if settings.kernels:
        raise click.UsageError("A run executes every kernel that the program launches, so it does not take -k.")
    if output and output.suffix.lower() not in PAGE_SUFFIXES:
        raise click.UsageError("-o takes FILE.html. To keep the program's output, use `> FILE`.")
    if output:
        Output(output).require_not_among(sources)
    with progress_of(sources[0].name):
        program = compile_program(sources, request, cache=settings.cache)
    result = _run_and_print(program, arguments, as_json, settings)
    if output:
        _write_report(result, sources[0], output, settings)
    sys.exit(_exit_status(result))


def _run_and_print(program: "CompiledProgram", arguments: tuple[str, ...], as_json: bool, settings: Settings) -> "Run":
    from inspector.api.running import run_compiled
    from inspector.cli.progress import RunDisplay
    from inspector.render.json.run import run_json
    from inspector.render.views.run import run_summary
    from inspector.toolchain.run.child import RunOptions

    display = RunDisplay()
    on_output = None if as_json else display.show_output
    options = RunOptions(
        arguments, Path.cwd(), True, settings.timeout, on_output=on_output, on_progress=display.show_kernel
    )
    try:
        result = run_compiled(program, options)
    finally:
        display.clear()
    if as_json:
        echo_json(run_json(result))
    else:
        echo_blocks(run_summary(result), err=True)
    return result


def _write_report(result: "Run", source: Path, output: Path, settings: Settings) -> None:
    from inspector.analysis.launch.observed import with_run
    from inspector.api.exporting import inspection_page
    from inspector.api.inputs import own_headers
    from inspector.cli.output import Output

    inspection = settings.inspect(source)
    Output(output).require_not_among(own_headers(source, inspection))
    Output(output).write(output, inspection_page(inspection if inspection.failed else with_run(inspection, result)))
    echo(f"Wrote {output}", err=True)


def _exit_status(result: "Run") -> int:
    if result.stopped:
        return COULD_NOT
    return 0 if result.status == 0 and all(finding.is_advice for finding in result.findings) else FINDING
