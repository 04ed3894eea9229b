"""cuinspect diff --sizes"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from inspector.analysis.binary.size_changes import compare_sizes
from inspector.analysis.selection import is_named, select_kernels
from inspector.api.diff_paths import DiffPath
from inspector.cli.console import echo, echo_blocks, echo_json, echo_notes
from inspector.cli.options import FINDING
from inspector.cli.output import Output
from inspector.errors import InputError
from inspector.model.capture import Depth
from inspector.model.program import Inspection
from inspector.render.html.sizes import sizes_page
from inspector.render.json.sizes import sizes_json
from inspector.render.markdown import to_markdown
from inspector.render.views.binary.size_changes import size_changes_view


def diff_sizes(
    old: DiffPath, new: DiffPath | None, patterns: Sequence[str], page: Output | None, given: Mapping[str, Any]
) -> int:
    """Returns the exit status."""
    if new is None:
        raise InputError("--sizes compares two builds. Give a second file, --new-flags or --base.")
    if given["fail_on"] or given["raw"] or given["pairs"]:
        raise InputError("--sizes cannot be combined with --fail-on, --pair or --raw.")
    before, after = _inspect_for_sizes(old), _inspect_for_sizes(new)
    not_in_old = [p for p in patterns if not any(is_named(kernel.symbol, p) for kernel in before.kernels)]
    select_kernels(after, not_in_old)  # refuses a pattern that names no kernel
    comparison = compare_sizes(before, after, patterns)
    if before.name == after.name:
        names = old.label(old.path), new.label(new.path)
        is_one = names[0] == names[1]
        comparison = replace(comparison, old=f"the old {names[0]}" if is_one else names[0], new=names[1])
    blocks = size_changes_view(comparison)
    if page:
        page.require_not_among([*old.files_read, *new.files_read])
        page.write(page.path, sizes_page(comparison, blocks))
    if given["as_json"]:
        echo_json(sizes_json(comparison))
    elif given["markdown"]:
        echo(to_markdown(blocks))
    else:
        echo_blocks(blocks)
    echo_notes(dict.fromkeys((*before.notes, *after.notes)))
    return FINDING if comparison.differs else 0


def _inspect_for_sizes(side: DiffPath) -> Inspection:
    inspection, path = side.inspect(Depth.FIGURES), side.path
    if inspection.failed:
        raise InputError(f"{path} does not compile, so it has no size. `cuinspect show` gives the errors.")
    if inspection.binary and inspection.binary.is_cut_short:
        raise InputError(f"{path} cannot be compared. {inspection.notes[0]}")
    if inspection.binary and inspection.binary.format == "cuobjdump listing":
        raise InputError(f"{path} is cuobjdump's listing, which does not give sizes. Give the file that it lists.")
    return inspection
