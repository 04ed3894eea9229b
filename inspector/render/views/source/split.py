"""The host/device split: the source with its gutter, then each function and variable."""

import re

from inspector.model.program import Inspection
from inspector.model.source import SourceLine
from inspector.render.blocks import Block, Group, Source, Table, Text
from inspector.render.views.source.fates import SPACES, device_fate, host_fate, variable_home

LEGEND = "H host · D device · H+D both · H→D launch · lower case: a declaration · - compiled for neither"
_LONG_SYMBOL = re.compile(r"`(\w{50})\w+(\w{50})`")
_MARKS = {"host": "H", "device": "D", "both": "H+D", "neither": ""}


def gutter_mark(line: SourceLine, is_launch: bool = False) -> str:
    if is_launch:
        return "D→D" if line.side == "device" else "H→D"
    mark = _MARKS[line.side]
    return {"code": mark, "declaration": mark.lower(), "blank": "", "skipped": "-"}[line.role]


def sources(inspection: Inspection) -> list[Source]:
    return [
        Source(file, frozenset(launch.at.line for launch in inspection.launches if launch.at.file == file.name))
        for file in inspection.files
    ]


def split_view(inspection: Inspection) -> list[Block]:
    files = [Group(source.file.name, (source,)) for source in sources(inspection)]
    return [Text(LEGEND, "muted"), *files, *functions_view(inspection)]


def functions_view(inspection: Inspection) -> list[Block]:
    functions = tuple(
        (
            f"`{f.title}`" if f.name else "a lambda",
            f.at,
            SPACES[f.space],
            *map(_abridged, (device_fate(f), host_fate(f))),
        )
        for f in inspection.functions
    )
    variables = tuple(
        (
            f"`{v.name}`",
            v.at,
            f"`__{v.memory}__`",
            " / ".join(f"{size:,}" for size in v.sizes),
            variable_home(v),
        )
        for v in inspection.variables
    )
    headers = ("Function", "Where", "Space", "On the device", "On the host")
    blocks: list[Block] = [Table(headers, functions) if functions else Text("No functions were found.", "muted")]
    if variables:
        blocks.append(Table(("Variable", "Where", "Declared", "Bytes", "Lives in"), variables))
    return blocks


def _abridged(fate: str | None) -> str | None:
    """A long symbol loses its middle, since the instantiations of a template start alike."""
    return fate and _LONG_SYMBOL.sub(r"`\1…\2`", fate)
