"""A function as a graph of the values that it computes and the effects that it has.

Effects and branches are threaded on a chain of states, which fixes their order. A load hangs on the state in
which it reads. Everything else floats free, so that its place in the text is lost.
"""

from collections.abc import Callable, Collection, Hashable, Sequence

from msgspec import Struct

from inspector.ir.flow import Block, Edge
from inspector.ir.function import Function
from inspector.ir.operations import (
    Address,
    Compound,
    Literal,
    Operand,
    Operation,
    Parameter,
    Register,
    Special,
    Symbol,
    UnreadableError,
)
from inspector.ir.ssa import Definition, Phi
from inspector.ir.values.bits import BitGraph
from inspector.ir.values.graph import STATE
from inspector.ir.values.phis import Phis
from inspector.ir.values.simplify import commuted, simplified
from inspector.lift.ptx.decode import ERA
from inspector.lift.ptx.integers import CARRY
from inspector.lift.ptx.literals import literal_bits
from inspector.lift.ptx.opcodes import is_signed, is_weak_access, width_of

_MOST_PASSES = 4  # each finds the invariant phis of one more level of loops
_SMALL_SPACES = {"shared", "shared::cluster", "local", "const", "param", "param::entry", "param::func"}  # 32 bits do
_SPACES = {"global", *_SMALL_SPACES}
_WORD = 32
# The bits that each needs, by the limits that PTX sets on a launch.
_SPECIAL_WIDTHS = {
    **{f"%tid.{axis}": 10 for axis in "xyz"},
    **{f"%ntid.{axis}": 11 for axis in "xyz"},
    **{f"%{name}.{axis}": 31 if axis == "x" else 16 for name in ("ctaid", "nctaid") for axis in "xyz"},
    "%laneid": 5,
}

Identify = Callable[[Symbol], Hashable]


class Numbered(Struct):
    """What one operation came to."""

    operation: Operation
    value: int
    guard: int | None
    sources: Sequence[int]


def number_values(function: Function, identify: Identify, address_width: int) -> "Numbering":
    """`identify` says what a symbol stands for."""
    if function.code.unread:
        raise UnreadableError(function.code.unread)
    invariant: set[Phi] = set()
    for _ in range(_MOST_PASSES):
        numbering = Numbering(function, identify, address_width, invariant)
        if not numbering.invariant:
            break
        invariant |= numbering.invariant
    return numbering


class Numbering:
    def __init__(self, function: Function, identify: Identify, address_width: int, invariant: Collection[Phi]) -> None:
        self.graph = graph = BitGraph()
        self.ssa = function.ssa
        self.numbered: dict[int, Numbered] = {}  # by position
        self.phis = Phis(graph, function.dominators, invariant)
        self._identify = identify
        self._guard: int | None = None  # of the operation whose sources are being read
        self._address_width = address_width
        self._values: dict[tuple[Definition, Register], int] = {}
        states = {block: self._number_block(block) for block in function.flow.blocks}
        if function.flow.exit in states:
            returned = (self._value_of(definition, register) for register, definition in self.ssa.returned.items())
            graph.roots.add(graph.node("return", STATE, (states[function.flow.exit], *returned)))
        for block, state in states.items():
            if block.back_edges:
                graph.carried[state] = [self.phis.edge_states[edge] for edge in block.back_edges]
        self.invariant = set(self.phis.close_loops(self._value_of))

    def _number_block(self, block: Block) -> int:
        """Returns the state in which it starts."""
        graph, edge_states = self.graph, self.phis.edge_states
        arriving = [edge_states[edge] for edge in block.forward_edges]
        state = arriving[0] if len(arriving) == 1 else graph.unordered("join", STATE, arriving)
        self._state = state = graph.loop_node(STATE, (state,)) if block.back_edges else state
        graph.roots.add(state)
        for register, phi in self.ssa.phis.get(block, {}).items():
            self._values[phi, register] = self.phis.value(phi, state, self._value_of)
        ways = None
        for operation in block.operations:
            self._reads = self.ssa.reads[operation]
            if operation.role != "branch":
                self._run(operation)
            elif not operation.is_jump:
                ways = self._branch(operation)
        for way in range(len(block.successors)):
            edge_states[Edge(block, way)] = ways[way] if ways else self._state
        return state

    def _branch(self, branch: Operation) -> list[int]:
        """Returns the state of each way out."""
        graph = self.graph
        guard = self._value(branch.guard, "pred") if branch.guard else None
        sources = [self._value(source, "u32") for source in branch.sources]
        condition, holds = graph.positive(graph.constant(1, 1) if guard is None else guard)
        label = ("branch", branch.opcode.modifiers, branch.detail)
        choice = graph.node(label, STATE, (self._state, condition, *sources))
        self.numbered[branch.position] = Numbered(branch, choice, guard, sources)
        # Each way is named by the truth of the condition, and not by its place in the text.
        ways = [(holds, index) for index in range(len(branch.targets))] + [(not holds, 0)]
        states = [graph.node(("way", way), STATE, (choice,)) for way in ways]
        graph.roots.update(states)
        return states

    def _run(self, operation: Operation) -> None:
        graph, results = self.graph, operation.results
        self._guard = guard = self._value(operation.guard, "pred") if operation.guard else None
        sources = self._sources(operation)
        self._guard = None
        if operation.role == "pure":
            whole, values = self._compute(operation, sources)
            if ERA in operation.implicit:
                graph.roots.add(graph.node("computed", 0, (self._register(ERA), *values)))
        else:
            operands = (self._state, graph.constant(1, 1) if guard is None else guard, *sources)
            if _moves_plain_bytes(operation):
                whole, values = self._transfer(operation, operands)
            else:
                width = 0 if operation.role == "load" else STATE
                whole = graph.node((operation.opcode.label, operation.detail), width, operands)
                values = [self._result(operation, whole, index, register) for index, register in enumerate(results)]
            if operation.role != "load":
                self._state = whole
            graph.roots.add(whole)
        for clobbered in operation.clobbers:
            before = [self._register(clobbered)] if clobbered in self._reads else []
            values.append(graph.node("clobbered", clobbered.width, (whole, *before)))
        for index, register in enumerate(results + operation.clobbers):
            if register:
                if guard is not None:
                    values[index] = graph.select(register.width, guard, values[index], self._register(register))
                self._values[operation, register] = values[index]
        value = values[0] if operation.role == "pure" and values else whole
        self.numbered[operation.position] = Numbered(operation, value, guard, sources)

    def _transfer(self, operation: Operation, operands: tuple[int, ...]) -> tuple[int, list[int]]:
        """A load or a store goes by its bytes, however a vector's type groups them."""
        graph, opcode, bits = self.graph, operation.opcode, operation.opcode.bits
        label = (opcode.base, bits * opcode.lanes, *sorted(set(opcode.modifiers) - {f"v{opcode.lanes}"}))
        if opcode.base == "ld":
            whole = graph.node(label, bits * opcode.lanes, operands)
            elements = (graph.field(whole, start, start + bits) for start in range(0, bits * opcode.lanes, bits))
            return whole, [
                graph.resize(element, register.width if register else bits, is_signed(opcode.type))
                for element, register in zip(elements, operation.results, strict=True)
            ]
        state, guard, address, stored, *rest = operands
        parts = graph.operands(stored) if opcode.lanes > 1 else (stored,)
        if bits < _WORD:
            words = [graph.concatenate(parts[i : i + _WORD // bits]) for i in range(0, len(parts), _WORD // bits)]
        else:
            words = [graph.field(part, start, start + _WORD) for part in parts for start in range(0, bits, _WORD)]
        return graph.node(label, STATE, (state, guard, address, *words, *rest)), []

    def _sources(self, operation: Operation) -> list[int]:
        opcode, values = operation.opcode, []
        for index, source in enumerate(operation.sources):
            if isinstance(source, Register) and opcode.base != "st":
                value = self._register(source)
            elif isinstance(source, Address) and source.in_brackets:
                value = self._address(source, operation)
            elif opcode.base == "st" and index == 1 and opcode.bits:
                value = self._stored(source, opcode.type, opcode.bits)
            elif opcode.base == "mov" and opcode.lanes == 1 and isinstance(source, Compound) and source.parts:
                value = self._packed(source, opcode.bits // len(source.parts))
            else:
                value = self._value(source, opcode.source_types[index] if index < len(opcode.source_types) else "?")
            values.append(value)
        return [*values, self._register(CARRY)] if CARRY in operation.implicit else values

    def _packed(self, vector: Compound, bits: int) -> int:
        value = self._value(vector, f"b{bits}")
        label, _, parts, _ = self.graph.nodes[value]
        fits = label == "{" and bits and all(self.graph.width(part) == bits for part in parts)
        return self.graph.concatenate(parts) if fits else value

    def _stored(self, source: Operand, type_name: str, width: int) -> int:
        """A store drops the high bits of a wider register."""
        if isinstance(source, Compound) and source.shape == "{" and source.parts:
            elements = tuple(self._stored(part, type_name, width) for part in source.parts)
            return elements[0] if len(elements) == 1 else self.graph.node("{", 0, elements)
        return self.graph.resize(self._value(source, type_name), width)

    def _compute(self, operation: Operation, sources: list[int]) -> tuple[int, list[int]]:
        """A node for the operation as a whole, and one for each result."""
        graph, opcode, results = self.graph, operation.opcode, operation.results
        if opcode.base in ("ld", "st"):
            return self._state, self._access_parameter(operation, sources)
        is_move = opcode.base == "mov" and not opcode.modifiers and len(sources) == 1
        if is_move and _is_plain_vector(operation.detail) and graph.width(sources[0]) == opcode.bits > 0:  # it unpacks
            bits = opcode.bits // len(results)
            if all(register.width == bits for register in results if register):
                return sources[0], [graph.field(sources[0], i * bits, (i + 1) * bits) for i in range(len(results))]
        if len(results) == 1 and results[0] and operation.detail is None and not operation.clobbers:
            value = simplified(graph, opcode, sources)
            if value is None:
                value = graph.node(opcode.label, results[0].width, commuted(graph, opcode, sources))
            else:
                value = graph.resize(value, results[0].width, is_signed(opcode.types[0]))
            return value, [value]
        whole = graph.node((opcode.label, operation.detail), 0, commuted(graph, opcode, sources))
        return whole, [self._result(operation, whole, index, register) for index, register in enumerate(results)]

    def _result(self, operation: Operation, whole: int, index: int, register: Register | None) -> int:
        width = register.width if register else 0
        own_width = operation.opcode.bits if operation.opcode.base in ("ld", "ldu") else 0
        value = self.graph.node("result", own_width or width, (whole, self.graph.constant(32, index)))
        return self.graph.resize(value, width, is_signed(operation.opcode.type)) if own_width and width else value

    def _access_parameter(self, operation: Operation, sources: list[int]) -> list[int]:
        """Element by element, so that neither the order of the accesses nor their grouping counts."""
        graph, opcode, address = self.graph, operation.opcode, operation.sources[0]
        width = opcode.bits
        if not width or not isinstance(address, Address) or len(sources) != 1 + (opcode.base == "st"):
            raise UnreadableError(opcode.label)
        size = width // 8
        whole = self._value(operation.slot, "?") if operation.slot else None
        if whole is None and not graph.width(sources[0]):
            raise UnreadableError(f"the address of {opcode.label}")
        if opcode.base == "st" and whole is not None:
            label, _, elements, _ = graph.nodes[sources[1]]
            for index, element in enumerate(elements if label == "{" else sources[1:]):
                whole = self._with_piece(whole, address.offset + index * size, size, element)
            return [whole]
        values = []
        for index, register in enumerate(operation.results):
            if whole is None:
                piece = self._parameter_bits(sources[0], index * size, width)
            else:
                piece = graph.node(("piece", address.offset + index * size), width, (whole,))
            values.append(graph.resize(piece, register.width if register else width, is_signed(opcode.type)))
        return values

    def _parameter_bits(self, address: int, offset: int, width: int) -> int:
        """Cut from a word of eight bytes, so that reading a struct in other pieces gives the same members."""
        graph, pointer = self.graph, self.graph.width(address)
        start = (graph.terms(address).get((), 0) + offset) % 8
        word = graph.node(
            "parameter",
            max(64, 8 * start + width),
            (graph.add(pointer, address, graph.constant(pointer, offset - start)),),
        )
        return graph.field(word, 8 * start, 8 * start + width)

    def _with_piece(self, whole: int, offset: int, size: int, value: int) -> int:
        """Pieces that do not overlap are kept in the order of their offsets, on top of what was there before."""
        label, _, operands, _ = self.graph.nodes[whole]
        beneath, pieces = whole, {}
        if isinstance(label, tuple) and label[0] == "pieces":
            spans = label[1:]
            if not any(start < offset + size and offset < end for start, end in spans):
                beneath, pieces = operands[0], dict(zip(spans, operands[1:], strict=True))
        pieces[offset, offset + size] = value
        in_order = sorted(pieces)
        return self.graph.node(("pieces", *in_order), 0, (beneath, *(pieces[span] for span in in_order)))

    def _address(self, address: Address, operation: Operation) -> int:
        graph, spaces = self.graph, _SPACES.intersection(operation.opcode.modifiers)
        is_small = not _SMALL_SPACES.isdisjoint(spaces)
        type_name = f"b{32 if is_small else self._address_width}"
        base = self._value(address.base, type_name) if spaces else self._generic(address.base, type_name)
        if spaces == {"shared"} and graph.width(base) == 64:  # ptxas drops the high half
            base = graph.resize(base, 32)
        width = graph.width(base)
        if width == self._address_width or (width == 32 and is_small):
            return graph.add(width, base, graph.constant(width, address.offset)) if address.offset else base
        if not width and not operation.slot:
            raise UnreadableError(f"a parameter's address in {operation.opcode.label}")
        return graph.node(("offset", address.offset), 0, (base,))

    def _generic(self, operand: Operand, type_name: str) -> int:
        """In a generic access a variable's name is its generic address, where `mov` gives that within its space."""
        value, is_named = self._value(operand, type_name), isinstance(operand, Symbol | Parameter)
        return self.graph.node("generic", self.graph.width(value), (value,)) if is_named else value

    def _value_of(self, definition: Definition, register: Register) -> int:
        if definition is None:
            return self.graph.node(("start", register.start), register.width)
        return self._values[definition, register]

    def _register(self, register: Register) -> int:
        value = self._value_of(self._reads[register], register)
        return value if self._guard is None else self.graph.assuming(self._guard, value)

    def _value(self, operand: Operand, type_name: str) -> int:
        graph = self.graph
        if isinstance(operand, Register):
            return self._register(operand)
        if isinstance(operand, Literal) and (bits := literal_bits(operand.text, type_name)):
            return graph.constant(*bits)
        width = width_of(type_name) or 0
        match operand:
            case Literal(text):
                return graph.node(("literal", text, type_name), width)
            case Symbol():
                return graph.node(("address", self._identify(operand)), width)
            case Parameter():
                return graph.node(("address", operand), width)
            case Special(name) if width and name in _SPECIAL_WIDTHS:
                return graph.resize(graph.node(("special", name), _SPECIAL_WIDTHS[name]), width)
            case Special(name, is_fixed=True):
                return graph.node(("special", name), width)
            case Special(name, is_fixed=False):  # each reading is an event, however deep in an operand it stands
                self._state = graph.node(("reading", name), STATE, (self._state,))
                return graph.node(("special", name), width, (self._state,))
            case Address(base, offset, in_brackets=False) if width:
                return graph.add(width, self._value(base, type_name), graph.constant(width, offset))
            case Compound("!", (predicate,)):
                return graph.negation(self._value(predicate, "pred"))
            case Compound("&", (first, second)):  # of a branch that became a guard
                held = self._value(first, "pred")
                return graph.conjunction(held, graph.assuming(held, self._value(second, "pred")))
            case Compound("{", (only,)):
                return self._value(only, type_name)
            case Compound("[", parts):
                return graph.node("[", 0, tuple(self._generic(part, type_name) for part in parts))
            case Compound(shape, parts):
                return graph.node(shape, 0, tuple(self._value(part, type_name) for part in parts))
        raise UnreadableError("a label or an address used as a value")


def _is_plain_vector(detail: object) -> bool:
    """Whether an operation's results stand in braces, with no pragma before it."""
    return isinstance(detail, tuple) and detail[0] == "{" and set(detail[1:]) == {None}


def _moves_plain_bytes(operation: Operation) -> bool:
    opcode = operation.opcode
    if not (is_weak_access(opcode) and opcode.bits >= 8):
        return False
    if opcode.base == "ld":
        return len(operation.results) == opcode.lanes and (not operation.detail or _is_plain_vector(operation.detail))
    stored = operation.sources[1] if len(operation.sources) > 1 and not operation.detail else None
    return stored is not None and (len(stored.parts) if isinstance(stored, Compound) else 1) == opcode.lanes
