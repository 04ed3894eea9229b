"""cuinspect runs-on"""

import sys
from dataclasses import replace
from pathlib import Path

import click

from inspector.cli.console import echo_blocks, echo_json, echo_notes
from inspector.cli.options import COULD_NOT, FINDING, CompilingCommand, Settings, input_options, shared_options
from inspector.errors import InputError


@click.command("runs-on", cls=CompilingCommand)
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--gpu",
    "gpus",
    multiple=True,
    metavar="GPU",
    help='GPU to check: sm_86, 8.6, "RTX 4090", or native for the GPUs of this machine.',
)
@click.option("--driver", metavar="CUDA_VERSION", help="The driver's CUDA version, as nvidia-smi prints it.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
@shared_options
@input_options
def runs_on(path: Path, gpus: tuple[str, ...], driver: str | None, as_json: bool, settings: Settings) -> None:
    """Show which GPUs can run PATH, which image each one loads, and the flag that fixes each failure.

    Exits with status 1 if PATH fails on a GPU that --gpu names or, without --gpu, on every GPU.
    """
    from inspector.analysis.binary.loading import judge
    from inspector.api.gpus import choose_gpus
    from inspector.api.inputs import is_source
    from inspector.api.remedies import with_tried_remedies
    from inspector.model.capture import Depth
    from inspector.render.views.binary.runs_on import outcome_blocks
    from inspector.render.views.source.diagnostics import diagnostics_view

    named, release, notes = choose_gpus(gpus, driver)
    inspection = settings.inspect(path, Depth.FIGURES)
    if inspection.failed:
        echo_blocks(diagnostics_view(inspection), err=True)
        sys.exit(FINDING)
    outcomes = judge(inspection, named, release)
    if not outcomes:
        raise InputError(f"{path} contains no device code, so there is nothing to run on a GPU.")
    if is_source(path):
        outcomes = with_tried_remedies(
            outcomes, inspection, lambda arch: replace(settings, archs=(str(arch),)).inspect_whole(path)
        )
    if as_json:
        from inspector.render.json.built import runs_on_keys
        from inspector.render.json.inspection import dump

        echo_json(dump(runs_on_keys(inspection, outcomes, release)))
    else:
        echo_blocks(outcome_blocks(inspection, outcomes, release))
    echo_notes((*notes, *inspection.notes))
    if inspection.binary and inspection.binary.is_cut_short:
        sys.exit(COULD_NOT)
    failures = [outcome.load.fails for outcome in outcomes]
    has_failed = any(failures) if named else all(failures)
    sys.exit(FINDING if has_failed else 0)
