"""The functions and static variables of the host's translation unit."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property

from inspector.analysis.host.execution.calls import api_name
from inspector.analysis.host.execution.excerpts import Excerpts
from inspector.analysis.launch.parameters import KernelParameter
from inspector.analysis.source.positions import PUSH_CONFIGURATION
from inspector.formats.gimple import Dump
from inspector.formats.graph import reachable
from inspector.formats.names import parse_name
from inspector.ir.flow import Block
from inspector.lift.host.lifter import lift_host_function
from inspector.lift.host.statements import Call, HostFunction, Place, Variable
from inspector.model.capture import Capture, HostSymbolTable
from inspector.reference.runtime import runtime_function

_GENERATED = re.compile(r"__device_stub_|__wrapper__device_stub_|__sti____cudaRegisterAll|__nv_|__cuda")
_REGISTRATION = re.compile(r'__cudaRegister(Managed)?VarD\.\d+ \([^,]*, &([\w$]+)D\.\d+, ".*", \d+, (\d+), \d+, \d+\)')
_C_FUNCTIONS = ("free", "malloc", "cudaFree", "cudaFreeHost", "cudaMalloc")  # often passed as deleters and allocators
_THUNK = re.compile(r"^_ZT(?:hn?\d+_|vn?\d+_n?\d+_)")


class HostProgram:
    def __init__(
        self,
        capture: Capture,
        dump: Dump,
        excerpts: Excerpts,
        kernels: Mapping[str, list[KernelParameter]],
        declared_functions: Collection[str],
        declared_kernels: Collection[str],
    ) -> None:
        """`kernels` has the parameters of each kernel's host function. The declared names are the user's prototypes."""
        self.main_file = capture.name
        self.dump = dump
        self.excerpts = excerpts
        self.kernels = kernels
        self.variables = capture.host_variables or {}
        table = capture.host_gimple_symbols or HostSymbolTable((), frozenset(), frozenset())
        self.imports, self.exports = table.imports, table.exports
        self._declared_functions = declared_functions
        self._declared_kernels = declared_kernels
        self.function = cache(self._lift)
        self.definition = cache(self._definition)
        self.is_user = cache(self._is_user)
        self.mentions = cache(self._mentions)
        self.calls_cuda = cache(self._calls_cuda)
        self.leads_to_cuda = cache(self._leads_to_cuda)

    def _lift(self, symbol: str) -> HostFunction:
        return lift_host_function(self.dump.parse(symbol), self.is_function, catches=self.is_user(symbol))

    def _definition(self, symbol: str) -> str | None:
        """The body that a call runs. A complete constructor or destructor is usually an alias of the base one."""
        symbol = _THUNK.sub("_Z", symbol)
        aliases = (f"{symbol[: m.end()]}2{symbol[m.end() + 1 :]}" for m in re.finditer(r"(?:CI?|D)(?=1)", symbol))
        return next((each for each in (symbol, *aliases) if each in self.dump.bodies), None)

    def _is_user(self, symbol: str) -> bool:
        is_generated = symbol in self.kernels or _GENERATED.match(parse_name(symbol).base)
        return not is_generated and self.dump.place(symbol) is not None

    def is_function(self, symbol: str) -> bool:
        if symbol in self.variables:
            return False
        is_mangled_function = symbol.startswith("_Z") and parse_name(symbol).parameters is not None
        return is_mangled_function or bool(self.definition(symbol)) or self.is_foreign(symbol) or symbol in _C_FUNCTIONS

    def is_kernel(self, symbol: str) -> bool:
        return symbol in self.kernels or (symbol in self.imports and parse_name(symbol).base in self._declared_kernels)

    def is_foreign(self, symbol: str) -> bool:
        """Whether it is a function of the user's that another file defines."""
        is_declared = symbol in self.imports and parse_name(symbol).base in self._declared_functions
        return is_declared and not runtime_function(api_name(symbol))

    def _mentions(self, symbol: str) -> set[str]:
        """The functions and static variables that a function or a variable refers to."""
        if symbol in self.variables:
            names: Iterable[str] = (target for target, _ in self.variables[symbol].pointers.values())
        elif symbol in self.kernels or symbol not in self.dump.bodies:
            names = ()
        else:
            names = self.dump.mentions(symbol) if self.is_user(symbol) else self.dump.callees[symbol]
        known = (
            n for n in names if n.startswith("_Z") or n in self.variables or n in self.imports or n in self.dump.bodies
        )
        return {self.definition(name) or name for name in known}

    @cached_property
    def user_functions(self) -> list[str]:
        return [symbol for symbol in self.dump.bodies if "\n  [" in self.dump.bodies[symbol] and self.is_user(symbol)]

    @cached_property
    def cuda_users(self) -> set[str]:
        """The functions from which a call of CUDA can be reached."""
        return self.users_of(lambda name: name == PUSH_CONFIGURATION or bool(runtime_function(api_name(name))))

    def users_of(self, is_wanted: Callable[[str], bool]) -> set[str]:
        """The imports that `is_wanted` chooses, and all that leads to them."""
        return set(reachable(filter(is_wanted, self.imports), self._users.__getitem__))

    @cached_property
    def _users(self) -> defaultdict[str, list[str]]:
        users: defaultdict[str, list[str]] = defaultdict(list)
        for symbol in (*self.dump.bodies, *self.variables):
            for name in self.mentions(symbol):
                users[name].append(symbol)
        return users

    @cached_property
    def address_taken(self) -> set[str]:
        """The user's functions that a pointer or a vtable may lead to."""
        called = {s: {self.definition(name) for name in self.dump.callees[s]} for s in self.user_functions}
        holders = (*self.user_functions, *self.variables)
        return {name for s in holders for name in self.mentions(s) - called.get(s, set()) if name in called}

    @cached_property
    def called_by_libraries(self) -> set[str]:
        callers = self.dump.callees.keys() - set(self.user_functions)
        return {self.definition(name) or name for caller in callers for name in self.dump.callees[caller]}

    def _calls_cuda(self, function: HostFunction) -> set[Block]:
        """The blocks with a call that may lead to CUDA."""

        def may_lead_there(call: Call) -> bool:
            place = call.callee.attribute
            name = place.base.name if isinstance(place, Place) and isinstance(place.base, Variable) else None
            return name is None or (self.definition(name) or name) in self.cuda_users

        calls = ((block, s) for block, body in function.bodies.items() for s in body.statements if isinstance(s, Call))
        return {block for block, call in calls if may_lead_there(call)}

    def _leads_to_cuda(self, function: HostFunction) -> set[Block]:
        return set(reachable(self.calls_cuda(function), lambda block: block.predecessors))

    @cached_property
    def is_whole_program(self) -> bool:
        """It has `main`, and calls no function of the user's that another file defines."""
        return "main" in self.dump.bodies and not any(map(self.is_foreign, self.imports))

    @cached_property
    def has_per_thread_streams(self) -> bool:
        return any(name.endswith(("_ptsz", "_ptds")) for name in self.imports)

    @cached_property
    def device_variables(self) -> dict[str, tuple[int, bool]]:
        """The host's shadow of each `__device__` variable: its size, and whether it is managed."""
        registrations = (body for symbol, body in self.dump.bodies.items() if "cudaEntityRegisterCallback" in symbol)
        found = (match for body in registrations for match in _REGISTRATION.findall(body))
        return {symbol: (int(size), bool(managed)) for managed, symbol, size in found}

    @cached_property
    def mutable_variables(self) -> set[str]:
        """The user's static variables that some function assigns or takes the address of, or that another file can."""
        text = "".join(self.dump.bodies[symbol] for symbol in self.user_functions)
        changed = re.findall(r"&([\w$]+)D\.\d|^  (?:\[.*?\] )?([\w$]+)D\.\d\S* =", text, re.M)
        pointees = (target for variable in self.variables.values() for target, _ in variable.pointers.values())
        names = {*(a or b for a, b in changed), *pointees, *(() if self.is_whole_program else self.exports)}
        return {name for name in names if name in self.variables and not self.variables[name].is_constant}
