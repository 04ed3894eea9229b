"""gcc's dump of a translation unit in SSA form, from `-fdump-tree-ssa-lineno-asmname-uid-blocks`.

;;   basic block 2, loop depth 0
  [k.cu:9:21] _1 = this_4(D)->sizeD.3335;
  [k.cu:9:30] cudaMallocD.5890 ([k.cu:9:31] &bufferD.3393, _1);

A name that ends in `D.` and a number is a declaration, and one that ends in `_` and a number is an SSA value.
The format is not documented. It was checked against gcc 7, 12 and 16. What does not parse becomes `Unparsed`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from inspector.formats.brackets import split_commas
from inspector.formats.nvcc.preprocessed import normalise_path
from inspector.model.record import Record
from inspector.model.source import Location

DUMP_OPTION = "-fdump-tree-ssa-lineno-asmname-uid-blocks"

_LOCATION = re.compile(r"\[(?:((?>(?:[^][\n\"]|\[[^][\n]*\])*?(?=:\d+:\d+[] ]))):)?(\d+):(\d+)(?: discrim \d+)?\] ")
_NOISE = re.compile(r"\{CLOBBER|^;;    pred|^;;   starting|^\s*$|// predicted|# DEBUG|^\s*else$|GIMPLE_NOP")
_HEADER = re.compile(r"^;; Function .* \(\*?(\S+), funcdef_no=.*$", re.M)
_CALL_LINE = re.compile(r"^  (?:\[(.+?):(\d+):(\d+)\] )?(?:[^\"=\n]+ =(?:\{v\})? )?([\w$]+)D\.\d+ \(", re.M)
_PLACED = re.compile(r"\[(.+?):(\d+):(\d+)\] ")
_DECLARATION = re.compile(
    r"  (?P<type>.+?) (?P<name>\S*D\.\d+|\S*_\d+(?:\(D\))?)(?P<lengths>(?:\[[^]]*\])*)(?: \[value-expr.*| = .*)?;"
)
_SSA = r"[\w$#.<>]*?_\d+(?:\(D\))?"
_BASE = re.compile(
    rf"MEM(?: <(?P<accessed>.*)> )?\[\((?P<cast>.*)\)(?P<address>[^ ]+)(?: \+ (?P<offset>-?\d+)B)?\](?=$|[.[])"
    rf"|\(\*(?P<array>[^()]+(?:\(D\))?)\)|\*(?P<pointer>[^[]+)|(?P<object>{_SSA}|\d+B)(?=->)"
    r"|(?P<variable>[\w$#.]*?D\.\d+|<retval>)"
)
_STEP = re.compile(r"(?:\.|->)(?P<field>[\w$#.<>: ,*&]*?)D\.(?P<uid>\d+)|\[(?P<index>[^]]+)\](?:\{[^}]*\})?")
_INTEGER = re.compile(r"(-?\d+)B?(?:\(OVF\))?")
_REAL = re.compile(r"-?\d\.\d+e[-+]\d+|-?0\.0|-?Inf|Nan")
_TERM = r"(?!MEM)[^ ]+"
_BINARY = re.compile(rf"({_TERM}) ([-+*/%&|^<>]|<<|>>|[<>=!]=|/\[ex\]|r<<|r>>) +({_TERM})")
_NAMED_OPERATOR = re.compile(r"(MIN|MAX|ABSU?)_EXPR <(.*)>")
_CAST = re.compile(rf"\(([^*].*)\) ({_TERM})")
_ASSIGNMENT = re.compile(r"([^\"=]+?) =(?:\{v\})? +(.*)")
_CALL = re.compile(r"(?:OBJ_TYPE_REF\((?P<virtual>[^;]+);.*?\)|(?P<callee>[\w$#.]+(?:\(D\))?)) \((?P<arguments>.*)\)")
_CASE = re.compile(r"(?:default|case (-?\d+)(?: \.\.\. (-?\d+))?): ([^ ,]+)")
_PHI = re.compile(r"(.+)\((\d+)\)")


class Position(NamedTuple):
    """A place in the text that the host compiler got. Its lines are the source's, but its columns are not."""

    at: Location
    column: int


class Ssa(Record):
    name: str


class Field(Record):
    name: str  # empty for a base class or an anonymous union
    uid: int


class Dereference(Record):
    pointer: "Operand"
    offset: int = 0
    type: str | None = None  # what is accessed, where the dump says so


class Reference(Record):
    """An lvalue: a declaration or a dereferenced pointer, followed by fields and array indexes."""

    base: str | Dereference
    steps: tuple["Field | Operand", ...] = ()


class AddressOf(Record):
    reference: Reference


class Opaque(Record):
    """An operand that is not modelled, such as a string or a vector constant."""

    text: str


Operand = int | float | Ssa | Reference | AddressOf | Opaque


class Assign(Record):
    target: Operand
    operator: str  # as the dump spells it, or "copy", "cast", "zero", "negate" or "opaque"
    operands: tuple[Operand, ...]
    type: str | None = None  # of a cast


class Call(Record):
    target: Operand | None
    callee: Operand
    arguments: tuple[Operand, ...]


class Phi(Record):
    target: Ssa
    sources: dict[int, Operand]  # by the predecessor's number


class Condition(Record):
    test: Assign | None  # a comparison, or None for one that is not modelled


class Switch(Record):
    index: Operand
    cases: tuple[tuple[int, int, str], ...]  # the lowest value, the highest, and the label
    default: str


class Return(Record):
    value: Operand | None


class Unparsed(Record):
    """Inline assembly, or anything else that may change whatever it mentions."""

    mentioned: tuple[Operand, ...]


Statement = Assign | Call | Phi | Condition | Switch | Return | Unparsed


class BasicBlock(Record):
    number: int
    labels: list[str]
    statements: list[tuple[Statement, Position | None]]
    gotos: list[int]  # a condition has two: if true, and if false
    successors: list[int]  # includes the landing pad for exceptions


class Declaration(Record):
    type: str
    lengths: tuple[int | None, ...] = ()  # of an array


class GimpleFunction(Record):
    symbol: str
    parameters: list[str]
    declarations: dict[str, Declaration]  # parameters, locals and unnamed SSA values, but no static variables
    blocks: list[BasicBlock]


class Edge(NamedTuple):
    column: int  # of the call's `(`
    caller: str
    callee: str


def condense(dump: str, is_user_file: Callable[[str], bool], shown: Callable[[str], str] = normalise_path) -> str:
    """Drops the lines that say nothing, and every location but a statement's own in one of the user's files."""
    is_kept = cache(lambda file: is_user_file(normalise_path(file)))

    def condensed(line: str) -> str:
        first = _LOCATION.match(line, 2) if "[" in line else None
        rest = _LOCATION.sub("", line) if "] " in line else line
        if first and first[1] and is_kept(first[1]):
            return f"  [{shown(first[1])}:{first[2]}:{first[3]}]{rest[1:]}"
        return rest

    return "\n".join(condensed(line) for line in dump.split("\n") if '"' in line or not _NOISE.search(line))


class Dump:
    """A condensed dump. A function is parsed only when it is asked for."""

    def __init__(self, text: str) -> None:
        parts = _HEADER.split(text)
        self.bodies = dict(zip(parts[1::2], parts[2::2], strict=True))
        self.callees: dict[str, set[str]] = {symbol: set() for symbol in self.bodies}  # of direct calls
        self.called_at: defaultdict[Location, set[Edge]] = defaultdict(set)  # in the user's files
        for caller, body in self.bodies.items():
            for file, line, column, callee in _CALL_LINE.findall(body):
                self.callees[caller].add(callee)
                if file:
                    self.called_at[Location(file, int(line))].add(Edge(int(column), caller, callee))

    def mentions(self, symbol: str) -> set[str]:
        """The names of all that a function declares or uses."""
        return set(re.findall(r"(?<![\w$.>])([\w$]+)D\.\d", self.bodies[symbol]))

    def place(self, symbol: str) -> Location | None:
        """The line of a function's last statement in the user's files. None for a library's function."""
        body = self.bodies.get(symbol, "")
        placed = _PLACED.match(body, body.rfind("\n  [") + 3) if "\n  [" in body else None
        return Location(placed[1], int(placed[2])) if placed else None

    def parse(self, symbol: str) -> GimpleFunction:
        head, _, body = self.bodies[symbol].partition("\n{\n")
        declared, *blocks = re.split(r"(?m)^;;   basic block (?=\d+,)", body)
        parameters = dict(_iter_declarations(f"  {each};" for each in _parameter_list(head)))
        declarations = parameters | dict(_iter_declarations(iter(declared.split("\n"))))
        return GimpleFunction(symbol, list(parameters), declarations, list(map(_block, blocks)))


def source_name(declaration: str) -> str:
    """`bufferD.3393` gives `buffer`. For a function or a static variable, the result is its symbol."""
    return declaration.rpartition("D.")[0]


def _parameter_list(head: str) -> list[str]:
    head, depth = " ".join(head.split()), 0
    for index in reversed(range(len(head))):
        depth += {")": 1, "(": -1}.get(head[index], 0)
        if not depth:
            return split_commas(head[index + 1 : -1])
    return []


def _iter_declarations(lines: Iterator[str]) -> Iterator[tuple[str, Declaration]]:
    for line in lines:
        if (match := _DECLARATION.fullmatch(line)) and not line.startswith(("  static ", "  extern ")):
            lengths = re.findall(r"\[([^]]*)\]", match["lengths"])
            yield match["name"], Declaration(match["type"], tuple(int(n) if n.isdecimal() else None for n in lengths))


def _block(text: str) -> BasicBlock:
    code, _, successors = text.partition(";;    succ:")
    header, *lines = code.split("\n")
    numbers = re.findall(r"(?m)^(?:;;)? +(\d+)\b", successors.partition("\n}")[0])
    block = BasicBlock(int(header.partition(",")[0]), [], [], [], list(map(int, numbers)))
    for line in lines:
        if line.startswith(";;") or not line:
            continue
        if not line.startswith(" "):
            block.labels.append(line.rpartition("] ")[2].partition(":")[0].partition(" ")[0])
            continue
        line, position = line.strip(), None
        if placed := _PLACED.match(line):
            line, position = line[placed.end() :], Position(Location(placed[1], int(placed[2])), int(placed[3]))
        if jump := re.match(r"goto <bb (\d+)>", line):
            block.gotos.append(int(jump[1]))
        else:
            block.statements.append((_statement(line.replace("(ab)", "")), position))
    return block


def _statement(line: str) -> Statement:
    if line.startswith("if ("):
        test = _operation(0, line[4:-1])
        return Condition(test if len(test.operands) == 2 else None)
    if phi := re.fullmatch(r"# (\S+) = PHI <(.*)>", line):
        sources = filter(None, map(_PHI.fullmatch, split_commas(phi[2])))
        return Phi(Ssa(phi[1]), {int(source[2]): _operand(source[1]) for source in sources})
    if (switch := re.fullmatch(r"switch \((\S+)\) <(.*)>", line)) and (labels := _CASE.findall(switch[2])):
        (_, _, default), *cases = labels
        ranges = tuple((int(low), int(high or low), label) for low, high, label in cases if low)
        return Switch(_operand(switch[1]), ranges, default)
    line = re.sub(r";(?: \[[\w -]+\])*$", "", line)
    if line == "return" or line.startswith("return "):
        return Return(_operand(line[7:]) if line[7:] else None)
    assignment = _ASSIGNMENT.fullmatch(line)
    target, value = (_operand(assignment[1]), assignment[2]) if assignment else (None, line)
    if call := _CALL.fullmatch(value):
        arguments = tuple(map(_operand, _split_arguments(call["arguments"])))
        return Call(target, _operand(call["virtual"] or call["callee"]), arguments)
    if target is not None:
        return _operation(target, value)
    return Unparsed(tuple(map(_operand, re.findall(r"[\w$#]+D\.\d+|[\w$#.]*_\d+(?:\(D\))?", line))))


def _split_arguments(text: str) -> list[str]:
    """A template's arguments in a `MEM <type>` may hold commas too."""
    return split_commas(re.sub(r"MEM <[^][]*(?:\[\d*\])*> \[", "MEM[", text) if "MEM <" in text else text)


def _operation(target: Operand, text: str) -> Assign:
    if text == "{}":
        return Assign(target, "zero", ())
    if text.startswith(('"', '&"')):
        return Assign(target, "copy", (Opaque(text),))
    if binary := _BINARY.fullmatch(text):
        return Assign(target, binary[2], (_operand(binary[1]), _operand(binary[3])))
    if named := _NAMED_OPERATOR.fullmatch(text):
        return Assign(target, named[1], tuple(map(_operand, named[2].split(", "))))
    if cast := _CAST.fullmatch(text):
        return Assign(target, "cast", (_operand(cast[2]),), cast[1])
    operand = _operand(text)
    if isinstance(operand, Opaque) and text[:1] in ("-", "~"):
        return Assign(target, "negate" if text[0] == "-" else "~", (_operand(text[1:]),))
    return Assign(target, "opaque", ()) if isinstance(operand, Opaque) else Assign(target, "copy", (operand,))


def _operand(text: str) -> Operand:
    text = text.strip()
    if integer := _INTEGER.fullmatch(text):
        return int(integer[1])
    if re.fullmatch(_SSA, text):
        return Ssa(text)
    if _REAL.fullmatch(text):
        return float(text)
    reference = _reference(text.removeprefix("&"))
    if reference is None:
        return Opaque(text)
    return AddressOf(reference) if text.startswith("&") else reference


def _reference(text: str) -> Reference | None:
    match = _BASE.match(text)
    if match is None:
        return None
    base: str | Dereference = match["variable"]
    if match["address"]:
        accessed = match["accessed"] or re.sub(r" ?[*&](?: const| restrict| \{ref-all\})*$", "", match["cast"])
        base = Dereference(_operand(match["address"]), int(match["offset"] or 0), accessed)
    elif not base:
        base = Dereference(_operand(match["array"] or match["pointer"] or match["object"]))
    steps: list[Field | Operand] = []
    end = match.end()
    while step := _STEP.match(text, end):
        steps.append(_operand(step["index"]) if step["index"] else Field(step["field"], int(step["uid"])))
        end = step.end()
    return Reference(base, tuple(steps)) if end == len(text) else None
