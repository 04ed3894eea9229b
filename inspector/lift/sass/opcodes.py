"""What each SASS instruction reads and writes.

A listing names only the first register of a wide value, and does not say which operands are results. NVIDIA documents
neither, so the tests hold this table against the life ranges that nvdisasm prints.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from inspector.ir.operations import Opcode, Role
from inspector.lift.sass.textures import coordinate_count, texture_widths
from inspector.model.code import Instruction

Widths = tuple[int, ...]  # registers in each result or source that is neither predicate nor address; the last repeats


class Form(NamedTuple):
    opcode: Opcode
    results: int  # leading operands that are not predicates; the predicates among and after them are results too
    widths: Widths | None  # None where more registers take part than are known
    address_width: int  # registers
    writes_after_predicate: bool  # as in `SHFL PT, R3, …`


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PURE = _words(
    """FADD FADD32I FMUL FMUL32I FFMA FFMA32I FADD2 FMUL2 FFMA2 FHADD FHFMA FMNMX FMNMX3 FCHK FRND MUFU RRO
    HADD2 HMUL2 HFMA2 HMNMX2 VHMNMX DADD DMUL DFMA DMNMX DSETP IADD IADD3 IADD32I VIADD IMAD IMUL IMUL32I XMAD
    ISCADD ISCADD32I LEA IABS IMNMX VIMNMX VIMNMX3 VIADDMNMX VABSDIFF VABSDIFF4 IDP POPC FLO BREV BMSK BFE BFI SGXT
    ISETP ISET FSETP FSET HSETP2 HSET2 SEL FSEL LOP LOP32I LOP3 PLOP3 PSETP SHF SHL SHR MOV MOV32I PRMT S2R S2UR
    R2UR P2R R2P UP2UR UR2UP LEPC F2F F2FP F2I F2IP I2F I2FP I2I I2IP LDC LDCU QSPC NOP"""
)
_LOADS = _words("LDG LDS LDL LD LDSM MOVM TEX TEXS TLD TLDS TLD4 TXD TXQ SULD HMMA IMMA DMMA BMMA QMMA OMMA FSWZADD")
_EFFECTS_WITH_RESULT = _words(
    """ATOM ATOMG ATOMS SUATOM SHFL VOTE VOTEU MATCH REDUX CREDUX ELECT CS2R CS2UR B2R BMOV SYNCS LDGMC LDTM
    HGMMA IGMMA QGMMA BGMMA USETMAXREG UTCATOMSWS"""
)
_EFFECTS = _words(
    """STG STS STL ST STAS STSM STTM RED REDG REDAS SUST SURED LDGSTS LDGDEPBAR CCTL UMEMSETS UBLKCP UBLKPF UBLKRED
    UTMALDG UTMASTG UTMAREDG UTMAPF UTMACCTL UTMACMDFLUSH UTCHMMA UTCIMMA UTCQMMA UTCOMMA UTCCP UTCSHIFT UTCBAR
    BAR WARPSYNC MEMBAR FENCE ERRBAR CGAERRBAR DEPBAR ARRIVES UCGABAR_ARV UCGABAR_WAIT WARPGROUP ACQBULK PREEXIT
    CALL CAL JCAL BSSY BSYNC BREAK SSY PBK ENDCOLLECTIVE YIELD NANOSLEEP BPT PMTRIG"""
)
_BRANCHES = _words("BRA BRX BRXU JMP JMX JMXU RET EXIT SYNC BRK")
TEXTURES = _words("TEX TEXS TLD TLDS TLD4 TXD")  # their channels fill two runs of one or two registers
_PREDICATE_FIRST = _words("SHFL LOP3 LOP ATOM ATOMG SUATOM MATCH ELECT LDG UTCATOMSWS IMNMX") | TEXTURES
_UNIFORM = _words(
    """UMOV UIMAD UIADD3 ULEA ULOP ULOP3 ULOP32I UPLOP3 UPSETP UISETP USEL USHF USHL USHR UPRMT UPOPC UFLO UBREV UBMSK
    USGXT ULDC ULEPC UIABS UIMNMX UVIADD UVIMNMX UFADD UFMUL UFFMA UFMNMX UFRND UFSEL UFSET UFSETP UF2F UF2FP UF2I
    UF2IP UI2F UI2FP UI2I UI2IP"""
)
_WIDE_TYPES = {"64": 2, "F64": 2, "S64": 2, "U64": 2, "128": 4, "256": 4, "F32x2": 2, "F32x4": 4}
_WIDE_TYPES |= {"F16x4": 2, "F16x8": 4, "BF16x4": 2, "BF16x8": 4}
_FLOAT = re.compile(r"B?F\d\d")
_INTEGER = re.compile(r"[SU]\d+")
_SHAPE = re.compile(r"(16|8)x?(8)x?(\d+)")
_ELEMENT_BITS = {"HMMA": 16, "IMMA": 8, "QMMA": 8, "OMMA": 4, "BMMA": 1, "DMMA": 64}


def _by_type(modifiers: list[str]) -> Widths:
    return (max((_WIDE_TYPES.get(modifier, 1) for modifier in modifiers), default=1),)


def _conversion(result: re.Pattern[str], source: re.Pattern[str]) -> Callable[[list[str]], Widths]:
    return lambda modifiers: (
        *_by_type(list(filter(result.fullmatch, modifiers))[:1]),
        *_by_type(list(filter(source.fullmatch, modifiers))[-1:]),
    )


def _matrices(modifiers: list[str]) -> Widths | None:
    if any(modifier.endswith(("1616", "816", "832", "168")) for modifier in modifiers):  # tiles other than 8 by 8
        return None
    return (int(modifiers[-1]) if modifiers[-1:] in (["2"], ["4"]) else 1,)


def _tile_product(base: str) -> Callable[[list[str]], Widths | None]:
    """Each tile is spread evenly over the 32 threads of a warp."""

    def widths(modifiers: list[str]) -> Widths | None:
        shape = next(filter(None, map(_SHAPE.fullmatch, modifiers)), None)
        if not shape or not {"SP", "SF", "STEP0", "STEP1", "STEP2", "STEP3"}.isdisjoint(modifiers):
            return None
        m, n, k = map(int, shape.groups())
        bits = 32 if "TF32" in modifiers else 4 if {"S4", "U4"} & set(modifiers) else _ELEMENT_BITS[base]
        sums = m * n * (64 if base == "DMMA" else 16 if "F16" in modifiers else 32) // 1024
        return sums, m * k * bits // 1024, n * k * bits // 1024, sums

    return widths


def _warpgroup_product(modifiers: list[str]) -> Widths | None:
    """The sums, the left tile in registers or by a descriptor, and the sums again."""
    shape = re.fullmatch(r"64x(\d+)x\d+", modifiers[0]) if modifiers else None
    if not shape or "SP" in modifiers:
        return None
    sums = int(shape[1]) // (4 if modifiers[1:2] == ["F16"] else 2)
    return sums, 4, sums


def _surface(modifiers: list[str]) -> Widths | None:
    """The data, and the handle. Formatted data has a mask of channels in place of a type."""
    return (*_by_type(modifiers), 1) if "D" in modifiers else None


_WIDTHS: dict[str, Callable[[list[str]], Widths | None]] = {
    **dict.fromkeys(("DADD", "DMUL", "DFMA", "DMNMX", "DSETP", "LEPC"), lambda _: (2,)),
    **dict.fromkeys(("FADD2", "FMUL2", "FFMA2"), lambda _: (2,)),
    **dict.fromkeys(("CS2R", "CS2UR"), lambda modifiers: (1 if "32" in modifiers else 2,)),
    **dict.fromkeys(("SHF", "FRND"), lambda modifiers: (2,) if "F64" in modifiers else (1,)),
    "IMAD": lambda modifiers: (2, 1, 1, 2) if "WIDE" in modifiers else (1, 1, 1, 2) if "HI" in modifiers else (1,),
    "F2F": _conversion(_FLOAT, _FLOAT),
    "F2I": _conversion(_INTEGER, _FLOAT),
    "I2F": _conversion(_FLOAT, _INTEGER),
    "SYNCS": lambda modifiers: (2, 1) if "ARRIVE" in modifiers else (1,),  # a barrier's state has 64 bits
    "MATCH": lambda modifiers: (1, *_by_type(modifiers)),
    **dict.fromkeys(("RET", "CALL", "BRX", "BRXU", "JMX", "JMXU"), lambda _: (2,)),
    **dict.fromkeys(("LDSM", "STSM"), _matrices),
    **{base: _tile_product(base) for base in _ELEMENT_BITS},
    **dict.fromkeys(("HGMMA", "IGMMA", "QGMMA", "BGMMA"), _warpgroup_product),
    **dict.fromkeys(("SULD", "SUST"), _surface),
    **dict.fromkeys((*TEXTURES, "TXQ", "SUATOM", "SURED", "LDTM", "STTM", "LDGMC"), lambda _: None),
}


@lru_cache(maxsize=4096)
def form_of(text: str) -> Form:
    written, *modifiers = text.split(".")
    base = written[1:] if written in _UNIFORM else written
    role = _role(base, modifiers)
    has_result = base not in _EFFECTS | _BRANCHES
    return Form(
        Opcode(base, tuple(modifiers), role, text, has_result=has_result),
        results=2 if base in TEXTURES or (base == "LDG" and "256" in modifiers) else int(has_result),
        widths=None if role == "unknown" else _WIDTHS.get(base, _by_type)(modifiers),
        address_width=_address_width(base, modifiers),
        writes_after_predicate=base in _PREDICATE_FIRST,
    )


def whole_form(instruction: Instruction) -> Form:
    """With the widths that only the operands tell."""
    form = form_of(instruction.opcode)
    if form.opcode.base in TEXTURES and instruction.operands:
        return form._replace(widths=texture_widths(form.opcode, instruction.operands))
    return form


def _address_width(base: str, modifiers: list[str]) -> int:
    if base.startswith("SU"):
        return next(filter(None, map(coordinate_count, modifiers)), 1)
    return 2 if "E" in modifiers and base != "LDGSTS" else 1


def _role(base: str, modifiers: list[str]) -> Role:
    if base in _PURE:
        return "pure"
    if base in _LOADS:
        return "effect" if {"STRONG", "MMIO"} & set(modifiers) else "load"
    if base in _BRANCHES:
        return "branch"
    return "effect" if base in _EFFECTS or base in _EFFECTS_WITH_RESULT else "unknown"
