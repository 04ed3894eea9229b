"""What `nvdisasm -c -gi` prints.

    //## File "add.cu", line 6 inlined at "add.cu", line 16
    /*00b0*/  @P0 FADD R4, R2, c[0x0][0x170] ;
.L_x_4:
"""

import re

from inspector.formats.brackets import split_commas
from inspector.formats.nvcc.preprocessed import normalise_path
from inspector.model.code import Frame, Instruction, Label, SassFunction, Statement
from inspector.model.source import Location

_SECTION = re.compile(r"^[ \t]*\.section\s+\.text\.([^,\s]+).*", re.M)
_ROW = re.compile(
    r"""^[ \t]*+(?:
      //\#\#\ File\ "(?P<file>[^"\n]*)",\ line\ (?P<line>\d{1,9})(?P<inlined>\ inlined)?
    | /\*(?P<address>[0-9a-f]{1,16})\*/[ \t{]*+(?:@(?P<guard>\S+)[ \t]+)?(?P<opcode>[A-Z][\w.]*+)(?P<operands>[^;\n]*)
    | (?P<label>[\w.$]+):)""",
    re.M | re.X,
)


def parse_sass(text: str) -> tuple[SassFunction, ...]:
    pieces = _SECTION.split(text)
    return tuple(_function(symbol, code) for symbol, code in zip(pieces[1::2], pieces[2::2], strict=True))


def _function(symbol: str, code: str) -> SassFunction:
    body: list[Statement] = []
    origin: tuple[Frame, ...] = ()
    chain_continues = False
    for row in _ROW.finditer(code):
        if row["opcode"]:
            operands = tuple(split_commas(" ".join(row["operands"].rstrip(" }").split())))
            body.append(Instruction(row["opcode"], operands, row["guard"], origin, int(row["address"], 16)))
        elif row["line"]:
            frame = Frame(Location(normalise_path(row["file"]), int(row["line"])))
            origin = (*origin, frame) if chain_continues else (frame,)
            chain_continues = bool(row["inlined"])
        elif row["label"] not in (symbol, f".text.{symbol}"):
            body.append(Label(row["label"]))
    end = _end_of_code(body)
    return SassFunction(symbol, tuple(body[:end]), sum(isinstance(item, Instruction) for item in body[end:]))


def _end_of_code(body: list[Statement]) -> int:
    """A section ends in a branch to itself and then NOPs, which no thread reaches."""
    end = len(body)
    while end and (isinstance(last := body[end - 1], Label) or str(last) == "NOP;"):
        end -= 1
    if end >= 2 and isinstance(label := body[end - 2], Label) and str(body[end - 1]) == f"BRA `({label.name});":
        end -= 2
    return end
