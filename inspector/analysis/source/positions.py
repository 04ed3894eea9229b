"""Matches the calls in a source with those in gcc's dump."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from inspector.analysis.source.evidence import HostEvidence
from inspector.formats.gimple import Position
from inspector.model.source import Location
from inspector.source.syntax import Syntax
from inspector.source.tree import Node

PUSH_CONFIGURATION = "__cudaPushCallConfiguration"
LONGEST_STATEMENT = 60  # lines


def compiled_positions(
    calls: Iterable[Node], name: str, syntax: Syntax, host: HostEvidence
) -> dict[Node, tuple[Position, ...]]:
    """Where gcc compiled each call of `name`. The front end may reprint a call on an earlier line of its statement."""
    groups: defaultdict[Location, list[Node]] = defaultdict(list)
    for call in calls:
        start = syntax.locate(call.start_byte)
        earlier = (Location(start.file, start.line - back) for back in range(LONGEST_STATEMENT))
        groups[next((at for at in earlier if name in host.rows.get(at, "")), start)].append(call)
    positions = {}
    for at, group in groups.items():
        columns = sorted(host.calls_of(name, at))
        written = [match.end() for match in re.finditer(rf"\b{re.escape(name)}\b", host.rows.get(at, ""))]
        for index, call in enumerate(group):
            own = columns[index : index + 1]
            if len(columns) != len(group):  # gcc discarded some, or a template's instantiations differ
                own = [column for column in columns if len(group) == 1 or bisect_right(written, column) == index + 1]
            positions[call] = tuple(Position(at, column) for column in own)
    return positions
