"""A call of the CUDA runtime, with its arguments by role."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.model.timeline import Direction
from inspector.reference.runtime import RuntimeFunction, runtime_function
from inspector.source.calls import arguments_of, library_callee
from inspector.source.outline import Outline
from inspector.source.scopes import Scopes
from inspector.source.tree import Node

_VARIANT = re.compile(r"(?:_v\d|_pt(?:ds|sz))+$")  # macros of the runtime's headers add these
DIRECTIONS: dict[str, Direction] = {
    "cudaMemcpyHostToDevice": "host_to_device",
    "cudaMemcpyDeviceToHost": "device_to_host",
    "cudaMemcpyDeviceToDevice": "device_to_device",
    "cudaMemcpyHostToHost": "host_to_host",
}


class RuntimeCall(NamedTuple):
    node: Node
    name: str
    function: RuntimeFunction
    arguments: dict[str, Node]

    def argument(self, *roles: str) -> Node | None:
        """The first that it has of these."""
        return next((self.arguments[role] for role in roles if role in self.arguments), None)


def runtime_call(node: Node, scopes: Scopes) -> RuntimeCall | None:
    name = _VARIANT.sub("", library_callee(node, scopes)) if node.type == "call_expression" else ""
    if (function := runtime_function(name)) is None:
        return None
    return RuntimeCall(node, name, function, dict(zip(function.roles, arguments_of(node), strict=False)))


def iter_runtime_calls(outline: Outline) -> Iterator[RuntimeCall]:
    """Those of host code."""
    calls = (runtime_call(node, outline.scopes) for node in outline.syntax.find("call_expression"))
    return (call for call in calls if call and is_host_code(call.node, outline))


def is_host_code(node: Node, outline: Outline) -> bool:
    holder = outline.enclosing(node)
    return holder is not None and holder.function.space == "host"
