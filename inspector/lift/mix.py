"""What sort of work an instruction is, in the same words for PTX and SASS."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from inspector.ir.operations import Operation
from inspector.lift.ptx.opcodes import parse_opcode
from inspector.lift.sass.constants import disguised_constant
from inspector.lift.sass.decode import is_jumping_call
from inspector.lift.sass.opcodes import form_of
from inspector.model.architecture import WARP_SIZE
from inspector.model.code import Instruction
from inspector.model.profile import Pipe
from inspector.model.work import Work
from inspector.reference.instructions import explain
from inspector.reference.matrix_products import float_product

MATH: tuple[Work, ...] = ("fp16", "fp32", "fp64", "tensor")

_NAMED: dict[Work, str] = {
    "global_load": "LDG ldu",
    "global_store": "STG",
    "shared_load": "LDS LDSM ldmatrix",
    "shared_store": "STS STSM STAS stmatrix",
    "generic_load": "LD",
    "generic_store": "ST",
    "constant_load": "LDC LDCU",
    "local": "LDL STL",
    "async_copy": "LDGSTS UBLKCP UBLKRED UTMALDG UTMASTG UTMAREDG",
    "texture": "TEX TEXS TLD TLDS TLD4 TXD SULD SUST tex tld4 suld sust",
    "atomic": "ATOM ATOMG ATOMS RED REDG REDAS SURED SUATOM atom red sured",
    "tensor": "HMMA IMMA DMMA BMMA QMMA OMMA HGMMA IGMMA QGMMA BGMMA UTCHMMA UTCIMMA UTCQMMA UTCOMMA mma",
    "fp16": "HADD2 HMUL2 HFMA2 HMNMX2 VHMNMX",
    "barrier": "BAR UCGABAR_WAIT bar barrier",
    "warp": "SHFL VOTE VOTEU MATCH REDUX CREDUX WARPSYNC shfl vote match redux",
    "call": "CALL CAL JCAL call",
    "branch": "BRA BRX BRXU JMP JMX JMXU RET EXIT SYNC BRK bra brx ret exit",
}
_BY_BASE = {base: work for work, bases in _NAMED.items() for base in bases.split()}
_BY_KIND: dict[str, Work] = {
    "float": "fp32",
    "double": "fp64",
    "integer": "integer",
    "logic": "integer",
    "move": "move",
}
_ACCESSES: dict[str | None, tuple[Work, Work]] = {
    "global": ("global_load", "global_store"),
    "shared": ("shared_load", "shared_store"),
    "local": ("local", "local"),
    "const": ("constant_load", "other"),
    "param": ("move", "move"),
    None: ("generic_load", "generic_store"),
}
_COMPARISONS = ("FSETP", "FSET", "FSEL", "HSETP2", "HSET2", "DSETP")
_MULTIPLY_ADDS = ("fma", "mad", "FFMA", "FFMA32I", "FFMA2", "DFMA", "HFMA2")
_ADDS_AND_MULTIPLIES = ("add", "sub", "mul", "FADD", "FADD32I", "FADD2", "FMUL", "FMUL32I", "FMUL2", "DADD", "DMUL")
_PAIRS = ("FADD2", "FMUL2", "FFMA2", "HADD2", "HMUL2", "HFMA2")
_TENSOR_PIPES: dict[int, Pipe] = {4: "tensor4", 8: "tensor8", 16: "tensor16", 32: "tensor32", 64: "tensor64"}
_PIPES: dict[Work, Pipe] = {"fp16": "fp16", "fp32": "fp32", "fp64": "fp64"}
FLOATING_POINT: tuple[Work, ...] = (*_PIPES, "tensor")


class Flops(NamedTuple):
    pipe: Pipe
    per_thread: int


@lru_cache(maxsize=16384)  # the analyses of one function ask many times
def work_of(operation: Operation) -> Work:
    return "branch" if operation.role == "branch" else work_of_instruction(operation.instruction)


def work_of_instruction(instruction: Instruction) -> Work:
    if instruction.opcode[0].islower():
        return _ptx_work(instruction.opcode)
    if instruction.guard == "!PT":  # it never executes. ptxas pads the start of `cp.async` with such loads
        return "other"
    if "GMMA" in instruction.opcode and instruction.operands[:1] == ("RZ",):  # it only closes a group of `wgmma`
        return "other"
    if is_jumping_call(instruction):
        return "branch"
    return _sass_work(instruction.opcode) if disguised_constant(instruction) is None else "move"


def mix_of(operations: Iterable[Operation]) -> Counter[Work]:
    return Counter(map(work_of, operations))


def issue_cycles(operation: Operation) -> int:
    """An order of magnitude, for weighing loops. One instruction can keep the tensor cores busy for long."""
    if work_of(operation) != "tensor":
        return 1
    base = operation.opcode.base.upper()
    return 128 if base.endswith("GMMA") or base.startswith(("UTC", "TCGEN")) else 16


def is_multiply_add(operation: Operation) -> bool:
    """Of floating-point numbers."""
    return operation.opcode.base in _MULTIPLY_ADDS and work_of(operation) in ("fp16", "fp32", "fp64")


def flops_of(operation: Operation) -> Flops | None:
    """Adds and multiplies count 1, and a multiply-add 2. A matrix product's are shared evenly among its threads."""
    work, opcode = work_of(operation), operation.opcode
    if work == "tensor":
        product = float_product(operation.instruction.opcode)
        threads = 4 * WARP_SIZE if opcode.base == "wgmma" or "GMMA" in opcode.base else WARP_SIZE
        return product and Flops(_TENSOR_PIPES[product.input_bits], 2 * product.multiply_adds // threads)
    if work not in _PIPES or opcode.base not in (*_MULTIPLY_ADDS, *_ADDS_AND_MULTIPLIES, *_PAIRS):
        return None
    elements = 2 if opcode.base in _PAIRS or opcode.type.endswith("x2") else 1
    return Flops(_PIPES[work], elements * (2 if opcode.base in _MULTIPLY_ADDS else 1))


@lru_cache(maxsize=4096)
def _ptx_work(text: str) -> Work:
    opcode = parse_opcode(text)
    base, parts = opcode.base, set(opcode.modifiers)
    if base in ("ld", "st") or (base == "wmma" and parts & {"load", "store"}):
        return _ACCESSES[opcode.space][base == "st" or "store" in parts]
    if base == "cp":
        return "async_copy" if opcode.space and parts.isdisjoint(("mbarrier", "prefetch")) else "other"
    if parts & {"mma", "mma_async"}:
        return "tensor"
    if base == "bar" and "warp" in parts:
        return "warp"
    kind = explain(text).kind
    if kind == "float" and "16" in opcode.type:
        return "fp16"
    if kind == "logic" and not opcode.type.startswith(("s", "u", "b", "pred")):
        return "other"  # it compares or picks floats
    return _BY_BASE.get(base) or _BY_KIND.get(kind, "other")


@lru_cache(maxsize=4096)
def _sass_work(text: str) -> Work:
    base, kind = form_of(text).opcode.base, explain(text, "sass").kind
    if base in _COMPARISONS:
        return "other"
    if kind == "move" and base not in ("LDC", "LDCU"):  # as `HADD2.F32` and `IMAD.MOV` are
        return "move"
    return _BY_BASE.get(base) or _BY_KIND.get(kind, "other")
