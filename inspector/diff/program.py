"""One side of a PTX function's comparison: its text, and on demand its dataflow."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property

from inspector.diff.lowering import Lowering
from inspector.diff.numbering import Numbering, number_values
from inspector.diff.operands import UnreadableError
from inspector.diff.symbols import WORD, Symbols, directive_shape, parameter_shape, stable_names, without_hashes
from inspector.model.code import Instruction, Label, PtxFunction, PtxVariable, Statement


class Program:
    def __init__(self, function: PtxFunction, symbols: Symbols, other: PtxFunction) -> None:
        self.function = function
        self.symbols = symbols
        self.unread: str | None = None  # why there is no numbering
        self._identities = self._identify_own_variables(other)

    def _identify_own_variables(self, other: PtxFunction) -> dict[int, Hashable]:
        """By name where the other side has that name too, else by order. Two variables never share an identity."""
        namesakes = {without_hashes(variable.name) for variable in _iter_variables(other)}
        seen: Counter[str] = Counter()
        identities: dict[int, Hashable] = {}
        for variable in _iter_variables(self.function):
            name = without_hashes(variable.name)
            name = name if name in namesakes else f".{variable.space}"
            identities[id(variable)] = (name, seen[name])
            seen[name] += 1
        return identities

    @cached_property
    def numbering(self) -> Numbering | None:
        try:
            lowering = Lowering(self.function, self.symbols.find, lambda variable: self._identities[id(variable)])
            return number_values(lowering, self.symbols.address_width)
        except UnreadableError as error:
            self.unread = str(error)
        except RecursionError:
            self.unread = "an operand nested too deeply"
        return None

    @cached_property
    def words(self) -> set[str]:
        return set(WORD.findall(" ".join([text for i in self.function.instructions for text in i.operands])))

    @cached_property
    def statements(self) -> list[tuple[int, Statement]]:
        """With their positions, and without the labels that only line tables use."""
        lists = " ".join(str(s) for s in self.function.body if not isinstance(s, Instruction | Label))
        used = self.words | set(WORD.findall(lists))
        return [(i, s) for i, s in enumerate(self.function.body) if not isinstance(s, Label) or s.name in used]

    @cached_property
    def variables(self) -> dict[Hashable, PtxVariable]:
        """Those that it names, its own and the module's, by identity."""
        own = {self._identities[id(v)]: v for v in _iter_variables(self.function) if v.name in self.words}
        shared = (self.symbols.variables.get(name) for name in self.symbols.mentions(self.function.symbol))
        return own | {self.symbols.identity(variable.name): variable for variable in shared if variable}

    def iter_header(self) -> Iterator[tuple[Hashable, Hashable, str]]:
        """All that counts beside its instructions: which part each is, what it says, and its text."""
        for kind, group in (("returns", self.function.returns), ("parameter", self.function.parameters)):
            for index, parameter in enumerate(group):
                yield (kind, index), parameter_shape(parameter), parameter.declaration
        for directive in sorted(self.function.directives):
            yield directive.split()[0], directive_shape(directive), directive
        for identity, variable in sorted(self.variables.items(), key=lambda item: str(item[0])):
            yield identity, self.symbols.variable_shape(variable), str(variable)

    def text(self) -> str:
        """Equal for two functions that differ in nothing but path hashes."""
        function = self.function
        header = (*function.returns, *function.parameters, *function.directives)
        text = "\n".join(map(str, (function.kind, *header, *(statement for _, statement in self.statements))))
        own = stable_names(variable.name for variable in (*function.parameters, *_iter_variables(function)))
        names = {name: self.symbols.stable[name] for name in self.symbols.mentions(function.symbol)} | own
        if all(name == stable for name, stable in names.items()):
            return text
        return WORD.sub(lambda word: names.get(word[0], word[0]), text)


def _iter_variables(function: PtxFunction) -> Iterator[PtxVariable]:
    return (s for s in function.body if isinstance(s, PtxVariable) and s.space != "param")
