"""Parses PTX by statement: a line may hold several, and a statement may span lines.

.visible .entry k(.param .u64 p) {
    .loc 1 6 53, function_name $L__info_string0, inlined_at 1 16 3
    { .reg .pred q; L1: @!q bra L1; }
"""

import math
import re
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.errors import FormatError
from inspector.formats.alignment import round_up
from inspector.formats.brackets import bracket_end, split_commas
from inspector.formats.nvcc.preprocessed import normalise_path, unescape_path
from inspector.model.architecture import Arch
from inspector.model.code import (
    Directive,
    Frame,
    Instruction,
    Label,
    PtxFunction,
    PtxModule,
    PtxVariable,
    Statement,
)
from inspector.model.source import Location

DEEPEST_SCOPE = 1000
_OPAQUE_ALIGNMENT = 8

_STRING = r'"(?>(?:[^"\\\n]++|\\.)*)"'
# Comments, a preprocessor's line marks, the oldest form of debugging data, and the text of another language.
_NOT_CODE = re.compile(
    rf"""{_STRING}? | //[^\n]* | /\*.*?(?:\*/|\Z) | \#[ \t]*(?:line\b|\d)[^\n]* | @@DWARF[^\n]*
    | \.source_begin\b.*?(?:\n[ \t]*\.source_end\b|\Z)""",
    re.S | re.X,
)
_NAME = r"[%$\w][$\w]*+"
_INTEGER = r"(?:(?>0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|\d{1,18})U?)"
_POSITION = rf"{_INTEGER}\s+{_INTEGER}\s+{_INTEGER}"
_LOC = (
    rf"\.loc\s+(?P<position>{_POSITION})"
    rf"(?:\s*,\s*function_name\s+(?P<function>{_NAME})(?:\s*\+\s*{_INTEGER})?"
    rf"\s*,\s*inlined_at\s+(?P<caller>{_POSITION}))?"
)
_FILE = rf"\.file\s+(?P<index>{_INTEGER})\s*(?P<path>{_STRING})(?:\s+(?P<more>{_STRING}))?(?:\s*,\s*{_INTEGER})*"
_TARGET = r"\.target\s+\w+(?:\s*,\s*\w+)*"
_IN_BRACES = rf'[^{{}}"]++|{_STRING}'
_SECTION = rf"\.(?:section\s+[.\w]+|\w+_section)\s*\{{(?>(?:{_IN_BRACES}|\{{(?>(?:{_IN_BRACES})*)\}})*)\}}"
# A directive with no ';' of its own must not get here, even misspelt: it would take the next statement with it.
_UP_TO_SEMICOLON = rf'\.(?!loc\b|loc_|file\b|target\b)(?>(?:[^;"]++|{_STRING})*)'
_MODULE_STATEMENT = re.compile(
    rf"""\s*+(?:
      (?P<setting>\.version\s+[\d.]+ | {_TARGET} | \.address_size\s+\w+)
    | (?P<ignored>{_FILE} | {_SECTION} | \.loc\s[^\n]* | ;)
    | (?P<linkage>(?>(?:\.(?:visible|extern|weak)\s*)*))\.(?P<kind>entry|func)\b
      (?P<header>(?>(?:\.pragma\s[^;]*+;|[^{{;.]++|\.)*))(?P<opener>[{{;])
    | (?P<other>{_UP_TO_SEMICOLON});
    | (?P<end>\Z))""",
    re.X,
)
_BODY_STATEMENT = re.compile(
    rf"""\s*+(?:
      (?P<brace>[{{}}]) | {_LOC} | (?P<ignored>{_FILE} | \.loc_intermediate\s+{_POSITION} | ;)
    | (?P<target>{_TARGET})
    | (?P<directive>(?:{_NAME}\s*:\s*)?\.(?:callprototype|calltargets|branchtargets)\b[^;]*+
                   | {_UP_TO_SEMICOLON});
    | (?P<label>{_NAME})\s*:(?!:)
    | (?:@\s*(?P<guard>!?\s*{_NAME})\s*)?
      (?P<opcode>[a-zA-Z_](?>(?:[\w.]++|::|\s++\.(?=[a-zA-Z]))*))(?P<operands>[^;]*+);)""",
    re.X,
)
_SIGNATURE = re.compile(
    rf"\s*(?:\((?P<returns>[^)]*)\))?\s*(?P<name>{_NAME})\s*(?:\((?P<parameters>[^)]*)\))?(?P<directives>.*)", re.S
)
_SPACE = re.compile(r"\.(global|const|shared|local|param|reg|tex)\b")
_DECLARATOR = re.compile(rf"(?<![.\w$%])({_NAME})\s*+((?>(?:\[\s*{_INTEGER}?\s*\]\s*)*))$")
_NUMBERED = re.compile(rf"({_NAME})\s*<\s*(0[xX][0-9a-fA-F]{{1,3}}|\d{{1,4}})U?\s*>$")
_FUNCTION_DIRECTIVE = re.compile(rf'\.(?:[^."]++|{_STRING})+')
_BITS = re.compile(r"\.(?:bf|[bsuf])(\d{1,3})(?:x(\d))?\b")
_DEBUG_STRING = re.compile(r"info_string(\d+):((?:\s*\.b8\s+[\d, ]+)+)")


def parse_ptx(text: str, artifact: str = "PTX") -> PtxModule:
    return _Parser(text, artifact).parse()


def blank_non_code(text: str) -> str:
    """Replaces everything that ptxas ignores with spaces, preserving offsets and line numbers."""
    return _NOT_CODE.sub(_blanked, text)


def parameter_offsets(parameters: tuple[PtxVariable, ...], base: int = 0) -> list[int]:
    """Returns each parameter's offset from `base`, packing them in order at their alignments."""
    offsets, end = [], 0
    for parameter in parameters:
        offsets.append(round_up(base + end, parameter.align) - base)
        end = offsets[-1] + (parameter.size or 0)
    return offsets


def _squeeze(text: str) -> str:
    return " ".join(text.split())


def _integer(text: str) -> int:
    """As in C, a leading zero means octal."""
    digits = text.removesuffix("U")
    if not digits.isdigit():
        return int(digits, 0)
    return int(digits, 8 if digits[0] == "0" and max(digits) < "8" else 10)


def _c_string(initializer: str) -> str | None:
    try:
        return bytes(map(int, initializer.strip("{}").split(","))).rstrip(b"\0").decode(errors="replace")
    except ValueError:
        return None


def _variable(declaration: str, declarator: re.Match[str], space: str, initializer: str) -> PtxVariable:
    name, bounds = declarator[1], re.findall(r"\[\s*(\w*)\s*\]", declarator[2])
    specifiers = declaration[: declarator.start()]
    element = _element_size(specifiers)
    size = element * math.prod(map(_integer, bounds)) if element and all(bounds) else None
    align = _OPAQUE_ALIGNMENT if element is None else element
    # After .ptr, an alignment is that of the memory pointed to.
    if stated := re.search(rf"\.align\s+({_INTEGER})", specifiers.partition(".ptr")[0]):
        align = max(_integer(stated[1]), element or 1)  # ptxas never goes below the natural alignment
    is_literal = initializer and element == 1 and name.startswith(("$str", "__unnamed_", "_$_str"))
    string = _c_string(initializer) if is_literal else None
    return PtxVariable(name, space, size, align or 1, declaration, initializer or None, string)


def _element_size(specifiers: str) -> int | None:
    """`.v2 .f16x2` has 8 bytes. A texture's or a surface's reference has no stated size."""
    scalar, vector = _BITS.search(specifiers), re.search(r"\.v(\d)\b", specifiers)
    if not scalar:
        return None
    return int(scalar[1]) // 8 * int(scalar[2] or 1) * (int(vector[1]) if vector else 1)


def _blanked(match: re.Match[str]) -> str:
    is_string = match[0].startswith('"')
    return match[0] if is_string else "\n".join(" " * len(line) for line in match[0].split("\n"))


def _expand_numbered(declaration: str) -> list[str]:
    """`.shared .f32 a<2>` declares `a0` and `a1`."""
    numbered = _NUMBERED.search(declaration) if declaration.endswith(">") else None
    return [f"{declaration[: numbered.end(1)]}{n}" for n in range(_integer(numbered[2]))] if numbered else [declaration]


def _files(text: str) -> dict[int, str]:
    """Paths by their index. One may be given as a folder and a name."""
    files = {}
    for match in re.finditer(_FILE, text):
        parts = [unescape_path(quoted[1:-1]) for quoted in match.group("path", "more") if quoted]
        files[_integer(match["index"])] = normalise_path("/".join(parts))
    return files


def _debug_strings(text: str) -> dict[str, str | None]:
    """The symbols of inlined functions, by the number in the label that `.loc` gives them."""
    return {label: _c_string(data.replace(".b8", ",").lstrip()[1:]) for label, data in _DEBUG_STRING.findall(text)}


class _Parser:
    def __init__(self, text: str, artifact: str) -> None:
        self.text = blank_non_code(text)
        self.artifact = artifact
        self.position = 0
        self.counted, self.line = 0, 1
        # Both tables may follow their uses.
        self.files = _files(self.text)
        self.debug_strings = _debug_strings(self.text)

    def parse(self) -> PtxModule:
        directives: list[str] = []
        variables: list[PtxVariable] = []
        functions: list[PtxFunction] = []
        prototypes: dict[str, PtxFunction] = {}
        while (match := self._take(_MODULE_STATEMENT, "a PTX directive"))["end"] is None:
            if match["setting"]:
                directives.append(_squeeze(match["setting"]))
            elif match["kind"]:
                function = self._signature(match)
                if match["opener"] == "{":
                    functions.append(replace(function, body=tuple(self._iter_body())))
                else:
                    prototypes[function.symbol] = function
            elif match["other"] and _SPACE.search(match["other"]):
                variables.extend(self._iter_variables(match["other"]))
            elif match["other"]:
                directives.append(_squeeze(match["other"]) + ";")
        settings = {name: value for name, _, value in (text.partition(" ") for text in directives)}
        arch = Arch.named(settings.get(".target", ""))
        if arch is None or ".version" not in settings:
            raise FormatError(self.artifact, "line 1", "a .version and a .target directive")
        for function in functions:
            prototypes.pop(function.symbol, None)
        return PtxModule(
            settings[".version"],
            arch,
            tuple(directives),
            tuple(variables),
            tuple(functions),
            tuple(prototypes.values()),
        )

    def _take(self, pattern: re.Pattern[str], expected: str) -> re.Match[str]:
        match = pattern.match(self.text, self.position)
        if not match:
            self.position = len(self.text) - len(self.text[self.position :].lstrip())
            raise self._error(expected)
        self.position = match.end()
        return match

    def _line_at(self, position: int) -> int:
        self.line += self.text.count("\n", self.counted, position)
        self.counted = position
        return self.line

    def _error(self, expected: str) -> FormatError:
        return FormatError(self.artifact, f"line {self._line_at(self.position)}", expected)

    def _signature(self, match: re.Match[str]) -> PtxFunction:
        header = match["header"].strip()
        attributes = []
        if header.startswith(".attribute") and "(" in header:
            end = bracket_end(header, header.index("("))
            attributes, header = [_squeeze(header[:end])], header[end:]
        parts = _SIGNATURE.match(header)
        if not parts:
            raise self._error("a function's name")
        return PtxFunction(
            symbol=parts["name"],
            body=(),
            kind="entry" if match["kind"] == "entry" else "func",
            linkage=_squeeze(match["linkage"].replace(".", " .")),
            parameters=self._parameters(parts["parameters"]),
            returns=self._parameters(parts["returns"]),
            directives=(*attributes, *map(_squeeze, _FUNCTION_DIRECTIVE.findall(parts["directives"]))),
        )

    def _parameters(self, text: str | None) -> tuple[PtxVariable, ...]:
        return tuple(variable for item in split_commas(text or "") for variable in self._iter_variables(item))

    def _iter_variables(self, text: str) -> Iterator[PtxVariable]:
        """One declaration may name several: `.shared .f32 a, b[2];`"""
        prefix = ""
        for item in split_commas(text):
            written, _, initializer = map(_squeeze, f"{prefix} {item}".partition("="))
            for declaration in _expand_numbered(written):
                declarator, space = _DECLARATOR.search(declaration), _SPACE.search(declaration)
                if not declarator or not space:
                    raise self._error("a variable's state space and name")
                prefix = declaration[: declarator.start()]
                yield _variable(declaration, declarator, space[1], initializer)

    def _iter_body(self) -> Iterator[Statement]:
        depth = 1
        origin: tuple[Frame, ...] = ()
        chains: dict[tuple[str, ...], tuple[Frame, ...]] = {}
        while True:
            match = self._take(_BODY_STATEMENT, "a statement that ends in ';', or '}'")
            opcode, operands, guard = match.group("opcode", "operands", "guard")
            if opcode:
                yield Instruction(
                    "".join(opcode.split()),
                    tuple(split_commas(_squeeze(operands).replace("( ", "(").replace(" )", ")"))),
                    guard and "".join(guard.split()),
                    origin,
                    self._line_at(match.start("opcode")),
                )
            elif match["position"]:
                position = tuple(match["position"].split())
                _, _, number = (match["function"] or "").rpartition("info_string")
                origin = self._frames(position, self.debug_strings.get(number))
                if match["caller"]:
                    caller = tuple(match["caller"].split())
                    origin += chains.get(caller) or self._frames(caller, None)
                chains[position] = origin
            elif match["label"]:
                yield Label(match["label"])
            elif match["brace"]:
                depth += 1 if match["brace"] == "{" else -1
                if depth > DEEPEST_SCOPE:
                    raise self._error(f"at most {DEEPEST_SCOPE:,} nested scopes")
                if not depth:
                    return
                yield Directive(match["brace"])
            elif match["target"]:
                yield Directive(_squeeze(match["target"]))
            elif text := match["directive"]:
                if re.match(r"(?:\.extern\s+)?\.(?:shared|local|param|global|const)\b", text):
                    yield from self._iter_variables(text)
                else:
                    yield Directive(_squeeze(text) + ";")

    def _frames(self, position: tuple[str, ...], function: str | None) -> tuple[Frame, ...]:
        file, line = self.files.get(_integer(position[0])), _integer(position[1])
        return (Frame(Location(file, line), function),) if file and line else ()  # line 0 means "no line"
