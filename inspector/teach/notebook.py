"""`%load_ext inspector`: the `%%cuinspect` cell magic.

IPython hands itself in, so nothing here imports it until a notebook runs the magic.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from inspector.analysis.selection import select_kernels
from inspector.api.assumptions import require_assumed
from inspector.api.exporting import to_json
from inspector.api.inspecting import inspect_text
from inspector.api.running import run_program_source
from inspector.errors import InputError, InspectorError
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.model.capture import Request
from inspector.reference.gpus import parse_archs
from inspector.render.blocks import Block, Code, Text
from inspector.render.html.chapter import cell_html
from inspector.render.markdown import to_markdown
from inspector.render.printable import printable
from inspector.render.terminal import to_terminal
from inspector.render.views import VIEWS
from inspector.teach.markers.arguments import parse_args, show
from inspector.teach.read.classify import name_in_first_line


class CellOutput:
    """A cell's output, as plain text, Markdown and HTML."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks

    def __repr__(self) -> str:
        return click.unstyle(to_terminal(self._blocks))

    def _repr_markdown_(self) -> str:
        return printable(to_markdown(self._blocks))

    def _repr_html_(self) -> str:
        return cell_html(self._blocks)


def load_ipython_extension(shell: Any) -> None:
    shell.register_magic_function(cuinspect, "cell")


def cuinspect(line: str, cell: str) -> CellOutput:
    """Compile the cell with nvcc, and show what it became: %%cuinspect [NAME.cu] [the options of `cuinspect show`]

    %%cuinspect -a sm_80 --view launch --view ptx
    """
    try:
        return CellOutput(_cell_blocks(line, cell))
    except InspectorError as error:
        from IPython.core.error import UsageError

        raise UsageError(printable(str(error))) from None  # which IPython prints with no traceback


def _cell_blocks(line: str, cell: str) -> list[Block]:
    args = parse_args(show, line)
    options, showing = args.options, args.showing
    if len(args.sources) > 1:
        raise InputError(f"Unexpected argument `{args.sources[1]}`: the magic takes at most one file name.")
    if options["output"] or options["source_dir"]:
        raise InputError("The magic does not support -o or --source-dir.")
    if options["compile_commands"]:
        raise InputError("The magic does not support --compile-commands.")
    name = Path(args.sources[0] if args.sources else name_in_first_line(cell) or "cell.cu").with_suffix(".cu").name
    flags = (*args.flags, "-I.") if '#include "' in cell else args.flags  # headers that other cells wrote
    given = {
        "name": name,
        "flags": flags,
        "archs": options["archs"],
        "toolkit": options["toolkit"],
        "timeout": options["timeout"],
    }
    archs = parse_archs(options["archs"])
    request = Request(Path(), archs, flags, options["toolkit"], options["timeout"], args.assumptions, args.probed_views)
    whole = inspect_text(cell, name, request, cache=not options["no_cache"])
    require_assumed(request.assumptions, [whole])
    inspection = select_kernels(whole, options["kernels"])
    if options["as_json"]:
        return [Code(to_json(inspection, views=showing.views))]
    run = partial(run_program_source, cell, **given) if options["run"] else None
    blocks = showing.blocks(inspection, run)
    if inspection.failed and {"summary", "diagnostics"}.isdisjoint(showing.views):
        blocks += VIEWS["diagnostics"](inspection)
    if not inspection.failed and (options["expect_error"] or parse_file_options(cell, name).expect_error):
        blocks.append(Text("An error was expected, but the code compiles.", "error"))
    return [*blocks, *(Text(str(note), "warning") for note in inspection.notes)]
