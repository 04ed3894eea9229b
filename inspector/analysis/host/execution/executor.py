"""Executes one function symbolically, with all that it calls."""

import time
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from inspector.analysis.host.execution import libc
from inspector.analysis.host.execution.attributes import ATTRIBUTE_SETTERS, AttributeStore, function_of
from inspector.analysis.host.execution.calls import CallSite, api_name
from inspector.analysis.host.execution.cuda import call_runtime
from inspector.analysis.host.execution.events import Event, MemoryAccess, Trace, UnknownCall
from inspector.analysis.host.execution.external import ExternalCall
from inspector.analysis.host.execution.frames import Frame, cell_of
from inspector.analysis.host.execution.joins import Arrival, join
from inspector.analysis.host.execution.launches import API_LAUNCHES, LaunchRecorder, configured
from inspector.analysis.host.execution.memory import Memory, State, child, unknown_contents
from inspector.analysis.host.execution.names import holder_name
from inspector.analysis.host.execution.paths import PathWalker
from inspector.analysis.host.execution.program import HostProgram
from inspector.analysis.host.execution.statics import Statics
from inspector.analysis.host.execution.values import CUDA_MEMORY, ZERO, Pointer, Value, Values
from inspector.analysis.source.positions import PUSH_CONFIGURATION
from inspector.errors import TimeLimitError
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.ir.expr import Expr
from inspector.lift.host.statements import Assign, Call, HostFunction, HostRegister, Place, Statement, Store, Variable
from inspector.reference.runtime import runtime_function

_MAX_DEPTH = 48
# How often one execution may enter a function, besides once from each call. This keeps its cost linear.
_ENTRIES = 3000
_CUDA_ENTRIES_FROM_MAIN, _CUDA_ENTRIES = 160, 24
_STANDARD_LIBRARY = ("std", "__gnu_cxx", "__cxxabiv1")


class Budget(Struct):
    """What all the executions of one file share."""

    steps: int
    deadline: float  # by `time.monotonic`


class Executor:
    def __init__(self, program: HostProgram, values: Values, budget: Budget, root: str) -> None:
        self.program = program
        self.steps = 0
        self.events: list[Event] = []
        self._values = values
        self._budget = budget
        self._root = root
        self._memory = Memory(values)
        self._statics = Statics(program, values, at_start=root == "main")
        self._attributes = AttributeStore(program, values)
        self._launches = LaunchRecorder(program, self._attributes)
        self._entries: Counter[str] = Counter()
        self._followed: set[Call] = set()
        self._skipped: set[str] = set()

    def run(self) -> Trace:
        state: State | None = State((), {})
        if self._root == "main":
            for symbol in self.program.dump.bodies:
                if state and symbol.startswith("_GLOBAL__sub_I_"):
                    state = self._start(symbol, state)
        if state:
            self._start(self._root, state)
        return Trace(self._root, self.events, set(self._entries), self._skipped)

    def _start(self, symbol: str, state: State) -> State | None:
        frame = self._frame(self.program.function(symbol), None, ())
        self._entries[symbol] += 1
        for parameter in frame.function.parameters:
            if isinstance(parameter, Variable):
                frame.object_of(parameter).initial = unknown_contents()
            elif parameter.is_pointer:
                name = "__closure" if parameter.name.startswith("__closure") else parameter.variable
                frame.registers[parameter] = pointer = self._values.unknown_pointer(name)
                pointer.object.maker = "reference" if parameter.type_name.endswith("&") else "parameter"
        return PathWalker(self, frame).run(state) if frame.function.is_reducible else None

    def _frame(self, function: HostFunction, caller: Frame | None, stack: tuple[CallSite, ...]) -> Frame:
        return Frame(
            function, caller, stack, self._memory, self._statics, is_user=self.program.is_user(function.symbol)
        )

    def execute(self, frame: Frame, state: State, statements: list[Statement]) -> State | None:
        """The state after the statements, or None if a call among them never returns."""
        self.steps += len(statements)
        self._budget.steps -= len(statements)
        if time.monotonic() > self._budget.deadline:
            raise TimeLimitError("The analysis of the host code did not finish in time. Raise --timeout.")
        for statement in statements:
            if isinstance(statement, Assign):
                self._assign(frame, state, statement)
            elif isinstance(statement, Call):
                if (returned := self._call(frame, state, statement)) is None:
                    return None
                state = returned
            elif isinstance(statement, Store):
                self._note_access(frame, state, statement.place, statement)
                if isinstance(statement.value, Place):
                    self._note_access(frame, state, statement.value, statement)
                frame.write(state, statement.place, frame.evaluate(state, statement.value))
            else:
                frame.write(state, statement.place, ZERO)
        return state

    def _assign(self, frame: Frame, state: State, statement: Assign) -> None:
        register, place = statement.register, statement.value
        if isinstance(place, Place):
            self._note_access(frame, state, place, statement)
            value = frame.load(state, frame.address(state, place), cell_of(register), is_element=place.is_element)
        else:
            value = frame.evaluate(state, place)
        frame.assign(register, value)

    def _note_access(self, frame: Frame, state: State, place: Place, statement: Assign | Store) -> None:
        pointer = frame.evaluate(state, place.base) if isinstance(place.base, Expr) else None
        if isinstance(pointer, Pointer) and pointer.object.kind in CUDA_MEMORY:
            positions = (statement.at, *(site.call.at for site in reversed(frame.stack)))
            if position := next(filter(None, positions), None):
                address, is_write = frame.values.as_pointer(frame.address(state, place)), place is not statement.value
                self.events.append(MemoryAccess(address, position.at, is_write, stack=frame.stack, guard=state.guard))

    def _call(self, frame: Frame, state: State, call: Call) -> State | None:
        arguments = [frame.evaluate(state, argument) for argument in call.arguments]
        targets = list(self._values.alternatives(frame.evaluate(state, call.callee), state.guard))
        configuration, returns = frame.configuration, []
        for target, guard in targets:
            frame.configuration = configuration
            own = state if len(targets) == 1 else state.fork(guard)
            site = CallSite(frame.function, call, _callee_of(target))
            if arrival := self._call_function(ExternalCall(frame, own, site, arguments, self.events)):
                returns.append(arrival)
        if not returns:
            return None
        state, (result,) = join(self._memory, returns)
        if isinstance(call.result, HostRegister):
            frame.assign(call.result, result)
        return state

    def _call_function(self, call: ExternalCall) -> Arrival | None:
        program, symbol, target = self.program, call.site.callee, call.site.call.result
        defined = program.definition(symbol)
        if call.frame.configuration and (program.is_kernel(symbol) or (not symbol and target is None)):
            self._launches.launch(call, call.frame.configuration, symbol or None)
            call.frame.configuration, result = None, None
        elif defined and not self._is_library_call(defined) and self._may_enter(defined, call):
            return self._enter(call, program.function(defined))
        elif symbol and (not defined or self._is_library_call(defined)) and not program.is_foreign(symbol):
            result = self._call_import(call)
        else:
            self._skip(call, defined)
            result = None
        if isinstance(target, Place):
            call.frame.write(call.state, target, unknown_contents())
        return Arrival(call.state, (unknown_contents() if result is None else result,))

    def _is_library_call(self, symbol: str) -> bool:
        """An algorithm of Thrust or CUB, or an occupancy calculator, is one event, though its code is in the dump."""
        name = api_name(symbol)
        is_opaque = ("::" in name and runtime_function(name)) or name.startswith("cudaOccupancy")
        return bool(is_opaque) and symbol in self.program.cuda_users

    def _may_enter(self, symbol: str, call: ExternalCall) -> bool:
        frame, limit = call.frame, _ENTRIES
        if symbol in self.program.cuda_users and self.program.is_user(symbol):
            limit = _CUDA_ENTRIES_FROM_MAIN if self._root == "main" else _CUDA_ENTRIES
        is_allowed = self._entries[symbol] < limit or call.site.call not in self._followed
        is_affordable = is_allowed and self._budget.steps > 0 and frame.depth < _MAX_DEPTH
        is_recursive = frame.function.symbol == symbol or any(site.caller.symbol == symbol for site in frame.stack)
        return is_affordable and not is_recursive and self.program.function(symbol).is_reducible

    def _enter(self, call: ExternalCall, function: HostFunction) -> Arrival | None:
        caller, target = call.frame, call.site.call.result
        frame = self._frame(function, caller, call.stack)
        self._entries[function.symbol] += 1
        self._followed.add(call.site.call)
        for parameter, value in zip(function.parameters, call.arguments, strict=False):
            if isinstance(parameter, HostRegister):
                frame.assign(parameter, value)
            else:
                frame.write(call.state, Place(parameter), value)
        slot = function.result_slot if isinstance(target, Place) else None
        if slot and isinstance(target, Place):
            frame.registers[slot] = caller.address(call.state, target)
        state = PathWalker(self, frame).run(call.state)
        if state is None:
            return None
        result = self._memory.array_at(state, self._values.pointer_to(frame.object_of(function.result)))
        for local in frame.locals.values():
            state.memory.pop(local, None)
        if isinstance(target, Place) and not slot:
            caller.write(state, target, result)
        value = child(result, 0)
        if isinstance(target, HostRegister) and caller.is_user and not frame.is_user:
            value = self._named_result(call, target, value)
        return Arrival(state, (value,))

    def _named_result(self, call: ExternalCall, register: HostRegister, value: Value) -> Value:
        """A library's accessor lends its name to an unknown result, as in `input.size()`."""
        owner = call.arguments[0] if len(call.arguments) == 1 else None
        if isinstance(value, Expr) and isinstance(owner, Pointer) and (name := holder_name(owner)):
            text = f"{name}.{parse_name(call.site.callee).base}()"
            return self._values.named(self._values.number(value, register.type), text, register.type, call.frame.depth)
        return value

    def _call_import(self, call: ExternalCall) -> Value | None:
        symbol = call.site.callee
        name = api_name(symbol)
        if symbol == PUSH_CONFIGURATION:
            call.frame.configuration = configured(call, 0, 1, 2, 3)
            return self._values.null
        if name in API_LAUNCHES:
            self._launches.launch_through_api(call, name)
            return None
        if model := libc.MODELS.get(symbol.removeprefix("__builtin_")):
            return model(call)
        if name in ATTRIBUTE_SETTERS:
            self._attributes.set(call, name)
        elif name in ("cudaSetDevice", "cudaDeviceReset"):
            self._attributes.change_device(call)
        self._skip_callbacks(call, call.arguments)
        if function := runtime_function(name):
            return call_runtime(call, name, function)
        scope = parse_name(symbol).scope
        self._skip_callbacks(call, call.forget_arguments(is_deep=True))
        if scope and scope[0] not in _STANDARD_LIBRARY:
            self._note_unknown_call(call, is_defined=False)
        return None

    def _skip_callbacks(self, call: ExternalCall, values: Sequence[Value]) -> None:
        """The callee may call these functions, and the virtual functions of these objects, at any time."""
        program = self.program
        symbols = (value.object.symbol for value in values if isinstance(value, Pointer))
        code = [s for s in symbols if program.definition(s) or (s.startswith("_ZTV") and s in program.variables)]
        reached = set(reachable((s for s in code if s not in program.kernels), program.mentions))
        self._skipped.update(filter(program.is_user, reached & program.dump.bodies.keys()))
        self._forget_statics(call, reached)

    def _forget_statics(self, call: ExternalCall, symbols: set[str]) -> None:
        statics = [self._values.pointer_to(self._statics(s)) for s in sorted(symbols & self.program.mutable_variables)]
        self._memory.forget_objects(call.state, [each.object for each in self._memory.reachable(call.state, statics)])

    def _skip(self, call: ExternalCall, defined: str | None) -> None:
        """A function of the user's that is not entered may change all that it can reach."""
        program = self.program
        callees = [defined] if defined else [] if call.site.callee else sorted(program.address_taken)
        reached = set(reachable(callees, program.mentions))
        self._forget_statics(call, reached if defined else reached | program.exports)
        pointers = call.forget_arguments(is_deep=True)
        self._memory.forget_objects(call.state, self._memory.escaped)
        self._skipped.update(callees)
        self._skip_callbacks(call, pointers)
        if any(api_name(symbol) in ATTRIBUTE_SETTERS for symbol in reached & program.imports):
            self._attributes.forget(call, program.kernels)
        self._attributes.forget(call, [f for f in map(function_of, pointers) if f and f in program.kernels])
        if not defined or defined in program.cuda_users:
            self._note_unknown_call(call, is_defined=bool(defined))

    def _note_unknown_call(self, call: ExternalCall, *, is_defined: bool) -> None:
        if not call.frame.is_aborting:
            name = call.site.callee and parse_name(call.site.callee).title
            self.events.append(UnknownCall(name, is_defined, stack=call.stack, guard=call.state.guard))


def _callee_of(target: Value) -> str:
    """Empty for a pointer that is not known."""
    return target.object.symbol if isinstance(target, Pointer) and target.object.kind in ("function", "unknown") else ""
