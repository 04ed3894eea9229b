"""A call of the CUDA runtime, with its arguments by role."""

from typing import NamedTuple

from inspector.cxx.calls import arguments_of, library_callee
from inspector.cxx.scopes import Scopes
from inspector.cxx.tree import Node
from inspector.reference.runtime import RuntimeFunction, runtime_function


class RuntimeCall(NamedTuple):
    node: Node
    name: str
    function: RuntimeFunction
    arguments: dict[str, Node]


def runtime_call(node: Node, scopes: Scopes) -> RuntimeCall | None:
    name = library_callee(node, scopes) if node.type == "call_expression" else ""
    if (function := runtime_function(name)) is None:
        return None
    return RuntimeCall(node, name, function, dict(zip(function.roles, arguments_of(node), strict=False)))
