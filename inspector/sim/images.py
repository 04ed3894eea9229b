"""Code that is loaded into simulated memory: a PTX module, or the SASS of one kernel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from inspector.ir.effects import Space
from inspector.ir.expr import Variable
from inspector.ir.function import Function
from inspector.ir.operations import UnreadableError
from inspector.lift.ptx.data import initial_data
from inspector.lift.ptx.fusion import fuse_products
from inspector.model.code import PtxModule, PtxVariable, Routine, SassFunction
from inspector.sim.launch import UnsupportedError
from inspector.sim.memory import WINDOWS, Memory, Region
from inspector.sim.program import Program, program_of
from inspector.sim.storage import Bytes, Storage

Lift = Callable[[Routine], Function]
Layout = Sequence[tuple[int, int]]  # the offset and size of each parameter

_FIRST_FUNCTION = 1 << 8
_FUNCTION_SPACING = 16
# The compiler's own strings, tables and vtables. The host can overwrite any other variable before a launch.
_COMPILER_PREFIXES = ("$", "__cudart", "__unnamed", "__const_$", "_ZTV", "_ZTT", "_ZTC")


class Image(ABC):
    """Keep one for many launches: it compiles each function once, and its variables keep their contents."""

    has_physical_shared_addresses = False
    unread_spaces: frozenset[Space] = frozenset()  # their contents need not be kept

    def __init__(self, memory: Memory, lift: Lift) -> None:
        self.memory = memory
        self._lift = lift
        self._programs: dict[str, Program] = {}
        self.routines: dict[str, Routine] = {}
        self.frame_bytes: Mapping[str, int] = {}  # of the functions' stack frames, where the caller knows them
        self.declarations: dict[str, PtxVariable] = {}

    def program(self, symbol: str) -> Program:
        if symbol not in self._programs:
            self._programs[symbol] = program_of(self._lift(self.routines[symbol]))
        return self._programs[symbol]

    @abstractmethod
    def parameters(self, symbol: str) -> Layout: ...

    @abstractmethod
    def address_of(self, variable: Variable) -> int:
        """The address of a function, or of a variable in global or constant memory."""

    def function_at(self, address: int) -> str | None:
        return None


class PtxImage(Image):
    def __init__(self, module: PtxModule, memory: Memory, lift: Lift) -> None:
        # Fusion changes only the last bits of floats, which matter only if they are known. ptxas omits it under -G.
        fuses = memory.is_concrete and not module.is_debug
        super().__init__(memory, (lambda routine: fuse_products(lift(routine))) if fuses else lift)
        self.module = module
        self._functions = {function.symbol: function for function in module.functions}
        self.routines.update(self._functions)
        self.declarations.update({variable.name: variable for variable in module.variables})
        self.regions: dict[str, Region] = {}  # of the variables in use. The caller may place one itself, beforehand
        self._symbols = list(dict.fromkeys(function.symbol for function in (*module.functions, *module.prototypes)))
        self._addresses = {symbol: _FIRST_FUNCTION + _FUNCTION_SPACING * n for n, symbol in enumerate(self._symbols)}

    def parameters(self, symbol: str) -> Layout:
        layout, end = [], 0
        for parameter in self._functions[symbol].parameters:
            offset = end + -end % max(parameter.align, 1)
            layout.append((offset, parameter.size or 0))
            end = offset + (parameter.size or 0)
        return layout

    def address_of(self, variable: Variable) -> int:
        return self._addresses.get(variable.name) or self.region_of(variable.name).start

    def function_at(self, address: int) -> str | None:
        index, rest = divmod(address - _FIRST_FUNCTION, _FUNCTION_SPACING)
        return self._symbols[index] if not rest and 0 <= index < len(self._symbols) else None

    def region_of(self, name: str) -> Region:
        """Places a variable of global or constant memory on first use."""
        if name in self.regions:
            return self.regions[name]
        declared, memory = self.declarations.get(name), self.memory
        if declared is None:
            raise UnsupportedError(name)
        is_known = memory.is_concrete or name.startswith(_COMPILER_PREFIXES)
        storage = Bytes(declared.size or 0, is_concrete=memory.is_concrete) if is_known else Storage()
        space = memory.const_space if declared.space == "const" else memory.global_space
        region = self.regions[name] = space.add(name, declared.size, storage, is_variable=True)
        if isinstance(storage, Bytes):
            self.initialize(declared, storage)
        return region

    def initialize(self, variable: PtxVariable, storage: Bytes) -> None:
        try:
            data, relocations = initial_data(variable)
        except UnreadableError as error:
            raise UnsupportedError(str(error)) from error
        storage.set_bytes(0, data[: storage.data.size])
        for relocation in relocations:
            address = self.address_of(Variable(relocation.symbol)) + relocation.addend
            if relocation.is_generic and relocation.symbol in self.regions:
                address += WINDOWS.get(self.regions[relocation.symbol].space, 0)
            storage.set_bytes(relocation.offset, (address >> relocation.shift).to_bytes(8, "little")[: relocation.size])


class SassImage(Image):
    """Floating-point results and the contents of variables are unknown, so it needs memory that is not concrete."""

    has_physical_shared_addresses = True

    def __init__(self, function: SassFunction, parameters: Layout, memory: Memory, lift: Lift) -> None:
        super().__init__(memory, lift)
        self.routines[function.symbol] = function
        self._parameters = parameters
        self._variables: dict[str, Region] = {}

    def parameters(self, symbol: str) -> Layout:
        return self._parameters

    def address_of(self, variable: Variable) -> int:
        if variable.name not in self._variables:
            self._variables[variable.name] = self.memory.global_space.add(variable.name, None, Storage())
        return self._variables[variable.name].start
