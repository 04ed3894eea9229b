"""One side of the comparison of a PTX function: its text and, on demand, its value graph."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from inspector.diff.prove.if_conversion import if_converted
from inspector.diff.prove.numbering import Numbering, number_values
from inspector.diff.prove.shapes import declaration_shape, directive_shape, directive_shapes, prototype_shape
from inspector.diff.prove.symbols import Symbols, stable_names, without_hashes
from inspector.ir.function import Function
from inspector.ir.operations import Compound, Literal, Symbol, UnreadableError
from inspector.lift.functions import function_of
from inspector.lift.ptx.references import WORD
from inspector.model.code import Directive, Instruction, Label, PtxFunction, PtxVariable, Statement


class HeaderPart(NamedTuple):
    """A parameter, a directive or a variable."""

    identity: Hashable
    shape: Hashable  # equal for every spelling
    text: str


class Program:
    def __init__(self, function: PtxFunction, symbols: Symbols, other: PtxFunction) -> None:
        self.function = function
        self.symbols = symbols
        self.ir = function_of(function)
        self.unread: str | None = None  # why there is no numbering
        self._other_linkage = other.linkage
        self._own_variables = list(_iter_variables(function))
        self._identities = self._identify_own_variables(other)

    def _identify_own_variables(self, other: PtxFunction) -> dict[int, Hashable]:
        """Identifies a variable by its name if the other side has that name too, and otherwise by its order."""
        namesakes = {without_hashes(variable.name) for variable in _iter_variables(other)}
        seen: Counter[str] = Counter()
        identities: dict[int, Hashable] = {}
        for variable in self._own_variables:
            name = without_hashes(variable.name)
            name = name if name in namesakes else f".{variable.space}"
            identities[id(variable)] = (name, seen[name])
            seen[name] += 1
        return identities

    @cached_property
    def numbering(self) -> Numbering | None:
        return self._number(self.ir)

    def converted_numbering(self) -> Numbering | None:
        """The numbering after if-conversion, which is used for proofs but not for listings."""
        return self._number(if_converted(self.ir))

    def _number(self, function: Function) -> Numbering | None:
        # A closure over `self` would be a cycle, and keep the graph in memory.
        identify = partial(_identify, self.symbols, self._identities)
        try:
            return number_values(function, identify, self.symbols.address_width)
        except UnreadableError as error:
            self.unread = str(error)
        except RecursionError:
            self.unread = "an operand nested too deeply"
        return None

    @cached_property
    def statements(self) -> list[tuple[int, Statement]]:
        """The statements and their positions, without the labels that only line tables use."""
        used = self.symbols.words(self.function.symbol)
        return [(i, s) for i, s in enumerate(self.function.body) if not isinstance(s, Label) or s.name in used]

    @cached_property
    def variables(self) -> dict[Hashable, PtxVariable]:
        """Its own variables and the module's variables that it names, by identity and in declaration order."""
        symbols = self.symbols
        named = sorted(symbols.mentions(self.function.symbol), key=symbols.declaration_order.__getitem__)
        outer = {symbols.identity(name): symbols.variables[name] for name in named if name in symbols.variables}
        return outer | {self._identities[id(variable)]: variable for variable in self._own_variables}

    @property
    def layout(self) -> dict[Hashable, PtxVariable]:
        """The variables that ptxas allocates for it, in order. Even an unused shared variable takes space."""
        placed = (item for item in self.variables.items() if item[1].space in ("shared", "local") and item[1].size)
        return dict(sorted(placed, key=lambda item: item[1].space))

    @property
    def attributes(self) -> Hashable:
        """Its linkage, its directives, and the pragmas of its body, which may affect the whole function."""
        pairs = pairwise((*self.function.body, None))
        texts = (own.text for own, after in pairs if isinstance(own, Directive) and not _belongs_to(own, after))
        pragmas = (text for text in texts if text.startswith(".pragma"))
        return self.function.linkage, *directive_shapes(self.function.directives), None, *directive_shapes(pragmas)

    @property
    def literal_callees(self) -> dict[str, Hashable]:
        """The parameter types of each function that it passes a literal to, since they decide the literal's bits."""
        found: dict[str, Hashable] = {}
        has_calls = any(instruction.opcode.startswith("call") for instruction in self.function.instructions)
        if not has_calls:  # so that identical functions need not be decoded
            return found
        for call in (operation for operation in self.ir.operations if operation.opcode.base == "call"):
            lists = (source.parts for source in call.sources if isinstance(source, Compound))
            if any(isinstance(argument, Literal) for arguments in lists for argument in arguments):
                for symbol in (source for source in call.sources if isinstance(source, Symbol)):
                    name = self.symbols.stable.get(symbol.name, "a pointer")
                    found[name] = found.get(name), self._parameter_types(symbol)
        return found

    def _parameter_types(self, callee: Symbol) -> Hashable:
        function = self.symbols.functions.get(callee.name) or self.symbols.prototypes.get(callee.name)
        if function is None:
            return callee.declaration
        return tuple(parameter.declaration.replace(parameter.name, "") for parameter in function.parameters)

    def iter_header(self) -> Iterator[HeaderPart]:
        """Everything that is compared apart from its instructions."""
        for kind, group in (("returns", self.function.returns), ("parameter", self.function.parameters)):
            for index, parameter in enumerate(group):
                yield HeaderPart((kind, index), declaration_shape(parameter), parameter.declaration)
        if self.function.linkage != self._other_linkage:
            yield HeaderPart("linkage", self.function.linkage, f"{self.function.linkage} .{self.function.kind}".strip())
        for directive in sorted(filter(directive_shape, self.function.directives)):
            yield HeaderPart(directive.split()[0], directive_shape(directive), directive)
        for identity, variable in sorted(self.variables.items(), key=lambda item: str(item[0])):
            yield HeaderPart(identity, self.symbols.variable_shape(variable), str(variable))

    def is_spelled_like(self, other: "Program") -> bool:
        return self._opcodes() == other._opcodes() and self._text() == other._text()

    def _opcodes(self) -> list[str]:
        return [statement.opcode for statement in self.function.body if isinstance(statement, Instruction)]

    def _text(self) -> str:
        """The text is equal for two functions that differ only in path hashes."""
        function = self.function
        header = (*function.returns, *function.parameters, *function.directives)
        text = "\n".join(
            map(str, (function.linkage, function.kind, *header, *(statement for _, statement in self.statements)))
        )
        own = stable_names(variable.name for variable in (*function.parameters, *self._own_variables))
        names = {name: self.symbols.stable[name] for name in self.symbols.mentions(function.symbol)} | own
        if all(name == stable for name, stable in names.items()):
            return text
        return WORD.sub(lambda word: names.get(word[0], word[0]), text)


def programs_of(
    old: Symbols | None, new: Symbols | None, old_symbol: str, new_symbol: str
) -> tuple[Program, Program] | None:
    """None unless both sides have the function's PTX."""
    if not (old and new and old_symbol in old.functions and new_symbol in new.functions):
        return None
    before, after = old.functions[old_symbol], new.functions[new_symbol]
    return Program(before, old, after), Program(after, new, before)


def _identify(symbols: Symbols, own: Mapping[int, Hashable], symbol: Symbol) -> Hashable:
    if isinstance(symbol.declaration, PtxVariable):
        return own[id(symbol.declaration)]
    if symbol.declaration:
        return prototype_shape(symbol.declaration)
    if symbol.name not in symbols.stable:
        raise UnreadableError(f"the operand {symbol.name}")
    return symbols.identity(symbol.name)


def _belongs_to(directive: Directive, statement: Statement | None) -> bool:
    """A `used_bytes_mask` pragma is compared as part of the load that follows it."""
    is_load = isinstance(statement, Instruction) and statement.opcode.startswith("ld.")
    return is_load and "used_bytes_mask" in directive.text


def _iter_variables(function: PtxFunction) -> Iterator[PtxVariable]:
    return (s for s in function.body if isinstance(s, PtxVariable) and s.space != "param")
