"""What `cudaFuncSetAttribute` may have done to a kernel by the time of a launch."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

from inspector.analysis.launch.callers import is_whole_program
from inspector.formats.graph import reachable
from inspector.formats.scalars import INT
from inspector.model.formula import Formula
from inspector.model.record import Record
from inspector.source.arithmetic import Number, formula_of
from inspector.source.constants import Constants
from inspector.source.formulas import iter_parts
from inspector.source.scopes import LOOPS, binding_at
from inspector.source.syntax import chevrons_of, declared_name, text_of, unqualified
from inspector.source.tree import FUNCTIONS, Node, iter_ancestors, iter_holders, nearest
from inspector.source.values import to_integer

_SETTERS = ("cudaFuncSetAttribute", "cuFuncSetAttribute", "cudaKernelSetAttributeForDevice", "cuKernelSetAttribute")
_SHARED_LIMIT = "cudaFuncAttributeMaxDynamicSharedMemorySize"
_HARMLESS = re.compile(r"PreferredSharedMemoryCarveout|ClusterSchedulingPolicy|NonPortableClusterSize")
_CAST = re.compile(r"\((?:const )?void(?: const)? ?\*\)|(?:reinterpret|static)_cast ?<[^<>]*>")
# These evaluate all of their operands whenever they are reached.
_UNCONDITIONAL = {
    "argument_list",
    "call_expression",
    "parenthesized_expression",
    "cast_expression",
    "unary_expression",
    "assignment_expression",
    "init_declarator",
    "declaration",
    "condition_clause",
    "expression_statement",
}


class Setting(Record):
    """One state that a kernel's attributes may be in."""

    shared_limit: int | None = None  # None for the default
    is_unknown: bool = False  # the limit comes from a value or from code that cannot be seen
    may_be_clustered: bool = False
    is_as_launched: bool = False  # the limit is the very expression that the launch asks for


class _Call(Record):
    node: Node
    kernel: str  # as written, without casts and spaces
    setting: Setting
    limit_text: str = ""


class Attributes:
    def __init__(self, constants: Constants, kernel_names: set[str]) -> None:
        self.constants, self.scopes = constants, constants.scopes
        self.kernel_names = kernel_names
        self.calls = [call for name in _SETTERS for use in self.scopes.mentions(name) if (call := self._call(use))]
        self.may_be_set_elsewhere = cache(self._may_be_set_elsewhere)
        self._calls_naming = cache(lambda name: [call for call in self.calls if self._may_name(call, name)])
        self._is_whole_program = cache(lambda: is_whole_program(self.scopes))

    def settings_at(
        self, launch: Node, callee: str, name: str, constants: Constants, shared: Formula, *, is_only_one: bool
    ) -> set[Setting]:
        """`is_only_one` says that the name has no overload and no second instantiation."""
        calls = self._calls_naming(name)
        spellings = {_bare(callee)} if is_only_one or "<" in callee else set()  # those that surely mean this kernel
        if is_only_one:
            spellings.add(name)
        same = [call for call in calls if call.kernel in spellings]
        last = next((call for call in reversed(same) if _always_precedes(call.node, launch)), None)
        if last and self._may_change_device(last.node, launch):
            last = None
        possible = [call for call in calls if call is last or not _is_irrelevant(call, last, launch)]
        is_own = {call: call.node.function == launch.function and (call is last or is_only_one) for call in possible}
        settings = {_in_context(call, constants, shared) if is_own[call] else call.setting for call in possible}
        return settings if last else {*settings, Setting()}

    def _may_be_set_elsewhere(self, name: str) -> bool:
        """Whether a library or another file can get hold of the kernel."""
        declarations = self.scopes.bindings(name)
        setters = {call.node for call in self.calls}
        for use in self.scopes.mentions(name):
            call = nearest(use, "call_expression")
            if binding_at(use) is None and call not in setters and not _is_launched_by(use, call):
                return True
        return not any("static" in binding.specifiers for binding in declarations) and not self._is_whole_program()

    def _call(self, use: Node) -> _Call | None:
        node = nearest(use, "call_expression") or use
        argument_list = node.child_by_field_name("arguments")
        arguments = [text_of(argument) for argument in argument_list.named_children] if argument_list else []
        if text_of(use) != _SETTERS[0] or len(arguments) != 3:
            return _Call(node, "", Setting(is_unknown=True, may_be_clustered="Cluster" in text_of(node)))
        kernel, attribute, value = arguments
        if attribute.rpartition("::")[2] == _SHARED_LIMIT:
            limit = self.constants.integer(value, node, INT)
            return _Call(node, _bare(kernel), Setting(limit, is_unknown=limit is None), value)
        if _HARMLESS.search(attribute):
            return None
        return _Call(node, _bare(kernel), Setting(is_unknown=True, may_be_clustered=True))

    def _may_name(self, call: _Call, name: str) -> bool:
        written = call.kernel.partition("<")[0].rpartition("::")[2]
        is_hidden = any(binding.is_local for binding in self.scopes.bindings(written))
        return written == name or written not in self.kernel_names or is_hidden

    def _may_change_device(self, call: Node, launch: Node) -> bool:
        """An attribute holds for one device, until that is reset."""
        return any(
            use.function == launch.function and not _is_outside(use, call, launch) for use in self._device_changes
        )

    @cached_property
    def _device_changes(self) -> list[Node]:
        """The calls that change or reset the device, and each mention of a function that may lead to one."""
        names = reachable(("cudaSetDevice", "cudaDeviceReset"), self._iter_users)
        return [use for name in names for use in self.scopes.mentions(name) if not binding_at(use)]

    def _iter_users(self, name: str) -> Iterator[str]:
        """The functions that mention it, or the variables outside all functions that may point to it."""
        for use in self.scopes.mentions(name):
            holder = nearest(use, "function_definition") or nearest(use, "init_declarator")
            user = declared_name(holder.child_by_field_name("declarator")) if holder else None
            if user and not binding_at(use):
                yield unqualified(user).lstrip("~")


def _in_context(call: _Call, constants: Constants, shared: Formula) -> Setting:
    """An open limit may follow from the function's parameters, or be what the launch asks for."""
    limit = constants.read(call.limit_text, call.node) if call.limit_text and call.setting.is_unknown else None
    if not isinstance(limit, Number):
        return call.setting
    if limit.value is not None:
        return Setting(to_integer(limit, INT))
    formula = formula_of(limit)
    is_steady = not formula.is_passing and all(part.operator != "unknown" for part in iter_parts(formula))
    return Setting(is_as_launched=True) if is_steady and formula.plain == shared.plain else call.setting


def _bare(expression: str) -> str:
    return re.sub(r"^[&(]+|\)+$", "", _CAST.sub("", expression).replace(" ", ""))


def _is_launched_by(use: Node, call: Node | None) -> bool:
    chevrons = call and chevrons_of(call)
    return chevrons is not None and use.end_byte <= chevrons.start_byte


def _function_of(node: Node) -> Node | None:
    return nearest(node, *FUNCTIONS)


@lru_cache(maxsize=1)  # the launches of a function come one after another
def _has_jumps(function: Node | None) -> bool:
    return function is None or bool(re.search(r"\b(?:goto|setjmp|_setjmp)\b", text_of(function)))


def _always_precedes(call: Node, launch: Node) -> bool:
    function = _function_of(call)
    if function != _function_of(launch) or call.end_byte > launch.start_byte or _has_jumps(function):
        return False
    node = call
    for outer in iter_ancestors(call):
        if outer.type in ("compound_statement", "case_statement") and outer.end_byte >= launch.end_byte:
            return True
        if not _always_evaluates(outer, node):
            return False
        node = outer
    return False


def _always_evaluates(outer: Node, part: Node) -> bool:
    before = outer.text[: part.start_byte - outer.start_byte]
    match outer.type:
        case "compound_statement" | "do_statement":
            return not re.search(rb"\b(?:break|continue)\b", before)
        case "if_statement" | "conditional_expression":
            return part == outer.child_by_field_name("condition")
        case "binary_expression":
            return not re.search(rb"&&|\|\|", before)
    return outer.type in _UNCONDITIONAL


def _is_outside(node: Node, first: Node, launch: Node) -> bool:
    """Whether `node` cannot run between `first` and the launch."""
    if _function_of(node) != _function_of(launch):
        return False
    if node.end_byte <= first.start_byte:
        return True
    loops = (outer for outer in iter_holders(launch) if outer.type in LOOPS and outer.start_byte > first.start_byte)
    return node.start_byte >= launch.end_byte and not any(loop.end_byte >= node.end_byte for loop in loops)


def _is_irrelevant(call: _Call, last: _Call | None, launch: Node) -> bool:
    """It is overruled by `last`, or it runs only after the launch."""
    if last:
        return not call.setting.may_be_clustered and _is_outside(call.node, last.node, launch)
    function = _function_of(launch)
    if function is None or _has_jumps(function):
        return False
    runs_once = re.match(r"main ?\(", text_of(function.child_by_field_name("declarator")))
    return bool(runs_once) and _is_outside(call.node, function, launch)
