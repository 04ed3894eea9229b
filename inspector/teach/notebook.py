"""`%load_ext inspector`: the `%%cuinspect` cell magic and the `%cuinspect` line magic.

IPython passes itself in, so it is not imported until a notebook runs the magic.
"""

import inspect
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from inspector.analysis.selection import select_kernels
from inspector.api.assumptions import require_assumed
from inspector.api.exporting import to_json
from inspector.api.inputs import as_file, file_options, is_source, require_input
from inspector.api.inspecting import inspect_request
from inspector.api.running import run_program
from inspector.errors import InputError, InspectorError
from inspector.model.capture import Request
from inspector.reference.gpus import parse_archs, with_gpus
from inspector.render.blocks import Block, Code, Text
from inspector.render.html.embedded import cell_html
from inspector.render.markdown import to_markdown
from inspector.render.printable import printable
from inspector.render.terminal import to_terminal
from inspector.render.views import VIEWS
from inspector.teach.markers.arguments import MarkerArgs, parse_args, show
from inspector.teach.read.classify import name_in_first_line

_UNSUPPORTED = ("output", "source_dir", "compile_commands")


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
    shell.register_magic_function(cuinspect, "line_cell")


def cuinspect(line: str, cell: str | None = None) -> CellOutput:
    """Compile a cell or a file with nvcc, and show the result.

    %%cuinspect [NAME.cu] [OPTIONS] [-- NVCC FLAGS]    the rest of the cell is the source
    %cuinspect FILE.cu [OPTIONS] [-- NVCC FLAGS]       a file, such as one that %%writefile wrote

    The options are those of `cuinspect show`. `%cuinspect --help` lists them.
    """
    try:
        return CellOutput(_blocks(line, cell))
    except InspectorError as error:
        from IPython.core.error import UsageError

        raise UsageError(printable(str(error))) from None  # which IPython prints with no traceback


def _blocks(line: str, cell: str | None) -> list[Block]:
    if "--help" in line.partition(" -- ")[0].split():
        return [Code(_help())]
    args = parse_args(show, line)
    if len(args.sources) > 1:
        raise InputError(f"Unexpected argument `{args.sources[1]}`: the magic takes at most one file name.")
    for name in _UNSUPPORTED:
        if args.options[name]:
            raise InputError(f"The magic does not support --{name.replace('_', '-')}.")
    if cell is not None:
        name = args.sources[0] if args.sources else name_in_first_line(cell) or "cell.cu"
        flags = (*args.flags, "-I.") if '#include "' in cell else args.flags  # headers that other cells wrote
        with as_file(cell, Path(name).with_suffix(".cu").name) as path:
            return _file_blocks(path, args, flags)
    if not args.sources:
        raise InputError("Name a file, as in `%cuinspect add.cu`, or start the cell with `%%cuinspect`.")
    path = Path(args.sources[0])
    require_input(path)
    if not is_source(path):
        raise InputError(f"{path} is not a CUDA source. For other files, use `!cuinspect show {path}`.")
    return _file_blocks(path, args, args.flags)


def _help() -> str:
    options = [option for option in show.params if option.name not in (*_UNSUPPORTED, "no_picture", "strict")]
    context, formatter = click.Context(show), click.HelpFormatter()
    click.Command(None, params=options, add_help_option=False).format_options(context, formatter)
    return f"{inspect.getdoc(cuinspect)}\n\n{formatter.getvalue()}"


def _file_blocks(path: Path, args: MarkerArgs, flags: tuple[str, ...]) -> list[Block]:
    options, showing = args.options, args.showing
    archs, toolkit, timeout = options["archs"], options["toolkit"], options["timeout"]
    assumptions = with_gpus(args.assumptions, archs)
    request = Request(path, parse_archs(archs), flags, toolkit, timeout, assumptions, args.probed_views)
    whole = inspect_request(request, cache=not options["no_cache"])
    require_assumed(request.assumptions, [whole])
    inspection = select_kernels(whole, options["kernels"])
    if options["as_json"]:
        return [Code(to_json(inspection, views=showing.views))]
    blocks = showing.blocks(inspection, partial(run_program, request) if options["run"] else None)
    if inspection.failed and {"summary", "diagnostics"}.isdisjoint(showing.views):
        blocks += VIEWS["diagnostics"](inspection)
    if not inspection.failed and (options["expect_error"] or file_options(path).expect_error):
        blocks.append(Text("An error was expected, but the code compiles.", "error"))
    return [*blocks, *(Text(str(note), "warning") for note in inspection.notes)]
