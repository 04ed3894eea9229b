"""What `nvdisasm -c -gi` prints.

    //## File "add.cu", line 6 inlined at "add.cu", line 16
    /*00b0*/  @P0 FADD R4, R2, c[0x0][0x170] ;
.L_x_4:
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from inspector.formats.brackets import split_commas
from inspector.formats.nvcc.preprocessed import normalise_path
from inspector.model.code import Control, Frame, Instruction, Label, SassFunction, Statement
from inspector.model.source import Location

_SECTION = re.compile(r"^[ \t]*\.section\s+\.text\.([^,\s]+).*", re.M)
_ROW = re.compile(
    r"""^[ \t]*+(?:
      //\#\#\ File\ "(?P<file>[^"\n]*)",\ line\ (?P<line>\d{1,9})(?P<inlined>\ inlined)?
    | /\*(?P<address>[0-9a-f]{1,16})\*/[ \t{]*+(?:@(?P<guard>\S+)[ \t]+)?(?P<opcode>[A-Z][\w.]*+)(?P<operands>[^;\n]*)
    | (?P<label>[\w.$]+):)""",
    re.M | re.X,
)
FIRST_WITH_WIDE_INSTRUCTIONS = 70
_SCOREBOARDS, _NO_SCOREBOARD = range(6), 7


def parse_sass(text: str) -> tuple[SassFunction, ...]:
    pieces = _SECTION.split(text)
    return tuple(map(parse_sass_function, pieces[1::2], pieces[2::2]))


def parse_sass_function(symbol: str, code: str) -> SassFunction:
    body: list[Statement] = []
    origin: tuple[Frame, ...] = ()
    chain_continues = False
    for file, line, inlined, address, guard, opcode, written, label in _ROW.findall(code):
        if opcode:
            body.append(Instruction(opcode, _operands(written), guard or None, origin, int(address, 16)))
        elif line:
            frame = Frame(Location(normalise_path(file), int(line)))
            origin = (*origin, frame) if chain_continues else (frame,)
            chain_continues = bool(inlined)
        elif label not in (symbol, f".text.{symbol}"):
            body.append(Label(label))
    end = _end_of_code(body)
    return SassFunction(symbol, tuple(body[:end]), sum(isinstance(item, Instruction) for item in body[end:]))


@lru_cache(maxsize=16384)  # the instantiations of a template share most of their instructions
def _operands(written: str) -> tuple[str, ...]:
    return tuple(split_commas(" ".join(written.rstrip(" }").split())))


def _end_of_code(body: list[Statement]) -> int:
    """A section ends in a branch to itself and then NOPs, which no thread reaches."""
    end = len(body)
    while end and (isinstance(last := body[end - 1], Label) or str(last) == "NOP;"):
        end -= 1
    if end >= 2 and isinstance(label := body[end - 2], Label) and str(body[end - 1]) == f"BRA `({label.name});":
        end -= 2
    return end


def decode_controls(upper_words: Iterable[int]) -> tuple[Control, ...]:
    """From the upper 64 bits of each 128-bit instruction. nvdisasm does not print these fields."""
    return tuple(_control((word >> 41) & 0x1FFFF) for word in upper_words)


@cache
def _control(bits: int) -> Control:
    """From bit 0: four bits of stall count, a hint to yield, two scoreboards of three bits each, and a wait mask."""
    writes, reads = (None if number == _NO_SCOREBOARD else number for number in ((bits >> 5) & 7, (bits >> 8) & 7))
    return Control(bits & 15, tuple(number for number in _SCOREBOARDS if (bits >> (11 + number)) & 1), writes, reads)
