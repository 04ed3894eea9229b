"""The host compiler's call graph, from gcc's `-fcallgraph-info`. It says which overload a launch means.

node: { title: "main" label: "int main()\\nk.cu:20:5" }
edge: { sourcename: "main" targetname: "k.cudafe1.cpp:_Z1kIfEvPT_" label: "k.cu:22:69" }
"""

import re
from collections import defaultdict
from typing import NamedTuple

from inspector.formats.nvcc.preprocessed import normalise_path
from inspector.model.source import Location

_SYMBOL = r'"(?:[^"\n]*:)?([^":\n]*)"'
_NODE = re.compile(rf'^node: {{ title: {_SYMBOL} label: ".*\\n(.*):(\d{{1,9}}):\d+" }}', re.M)
_EDGE = re.compile(
    rf'^edge: {{ sourcename: {_SYMBOL} targetname: {_SYMBOL} label: "(.*):(\d{{1,9}}):(\d{{1,9}})"', re.M
)


class Edge(NamedTuple):
    column: int  # of the call's `(`
    caller: str
    callee: str


class CallGraph:
    def __init__(self, text: str) -> None:
        self.places = {symbol: Location(normalise_path(file), int(line)) for symbol, file, line in _NODE.findall(text)}
        self.callees: defaultdict[str, set[str]] = defaultdict(set)
        self.called_at: defaultdict[Location, set[Edge]] = defaultdict(set)
        for caller, callee, file, line, column in _EDGE.findall(text):
            self.callees[caller].add(callee)
            self.called_at[Location(normalise_path(file), int(line))].add(Edge(int(column), caller, callee))
