"""A call of a function that is not executed, as a model of that function sees it."""

from msgspec import Struct

from inspector.analysis.host.execution.calls import CallSite, user_site
from inspector.analysis.host.execution.events import Event, MemoryAccess
from inspector.analysis.host.execution.frames import Frame
from inspector.analysis.host.execution.memory import State, unknown_contents
from inspector.analysis.host.execution.values import CUDA_MEMORY, ObjectKind, Pointer, Value, iter_pointers
from inspector.formats.names import parse_name
from inspector.ir.expr import Expr
from inspector.ir.types import Type


class ExternalCall(Struct):
    frame: Frame
    state: State
    site: CallSite
    arguments: list[Value]
    events: list[Event]

    @property
    def stack(self) -> tuple[CallSite, ...]:
        return (*self.frame.stack, self.site)

    def new_object(self, kind: ObjectKind, maker: str, **facts: object) -> Pointer:
        """Makes an allocation or a handle, which belongs to the innermost call in the user's code."""
        values = self.frame.values
        return values.pointer_to(values.new_object(kind, maker=maker, site=user_site(self.stack), **facts))

    def argument(self, index: int) -> Value:
        return self.arguments[index] if index < len(self.arguments) else unknown_contents()

    def number(self, index: int, of_type: Type = Type.U64) -> Expr:
        return self.frame.values.number(self.argument(index), of_type)

    def write(self, index: int, value: Value) -> None:
        """Stores a result through an argument."""
        self.frame.store(self.state, self.argument(index), value)

    def forget(self, index: int) -> None:
        for pointer in iter_pointers(self.argument(index)):
            self.frame.memory.forget(self.state, pointer)

    def forget_arguments(self, *, is_deep: bool) -> list[Pointer]:
        """Forgets what the callee may write through its arguments, and returns every pointer that it can reach."""
        memory = self.frame.memory
        reached = memory.reachable(self.state, self.arguments)
        read_only = [self.arguments[index] for index in _read_only_arguments(self.site.callee, len(self.arguments))]
        direct = [pointer for argument in self.arguments for pointer in iter_pointers(argument)]
        for pointer in reached if is_deep else direct:
            if not any(pointer is argument for argument in read_only):
                memory.forget(self.state, pointer)
        return reached

    def access(self, index: int, *, is_write: bool) -> None:
        """Notes that the callee reads or writes through an argument."""
        pointer, site = self.argument(index), user_site(self.stack)
        if isinstance(pointer, Pointer) and pointer.object.kind in CUDA_MEMORY and site and site.call.at:
            name = parse_name(site.callee).base.removeprefix("__builtin_")
            self.events.append(
                MemoryAccess(pointer, site.call.at.at, is_write, name, stack=self.stack, guard=self.state.guard)
            )


def _read_only_arguments(symbol: str, count: int) -> list[int]:
    """The arguments that a mangled name declares as pointers or references to `const`."""
    parameters = parse_name(symbol).parameters or ()
    first = count - len(parameters)  # 1 in a member function
    found = [first + index for index, text in enumerate(parameters) if text.endswith(("const*", "const&"))]
    return [index for index in (*found, *([0] if symbol.startswith("_ZNK") else [])) if 0 <= index < count]
