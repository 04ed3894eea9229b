"""What kind of thing each of a kernel's parameters is, from its C++ type or else from its PTX."""

from typing import Literal

from inspector.formats.names import parse_name
from inspector.formats.scalars import DOUBLE, FLOAT, Scalar, scalar_named
from inspector.ir.addressing import is_address
from inspector.ir.function import Function
from inspector.ir.operations import Parameter
from inspector.model.code import PtxFunction
from inspector.model.program import Kernel, ParamMember
from inspector.model.record import Record

Kind = Literal["integer", "float", "pointer", "other"]

_POINTER_BYTES = 8


class KernelParameter(Record):
    name: str  # `param_2`, as in the PTX, where the source gives none
    size: int
    kind: Kind
    scalar: Scalar | None = None  # of a number
    members: tuple["KernelParameter", ...] = ()  # the numbers and pointers in a struct, named as in `plan.sizes[1]`
    path: tuple[str | int, ...] = ()  # of a member
    offset: int = 0  # of a member


def kernel_parameters(kernel: Kernel, code: Function | None = None) -> list[KernelParameter]:
    """The symbol has the real types, with no alias. For an `extern "C"` one, the PTX `code` is asked."""
    real = parse_name(kernel.symbol).parameters or ()
    types = real if len(real) == len(kernel.params) else [param.type or "" for param in kernel.params]
    parameters = []
    for index, (param, written) in enumerate(zip(kernel.params, types, strict=True)):
        scalar = scalar_named(written)
        kind: Kind = "other"
        if not scalar and param.size == _POINTER_BYTES and _is_pointer_type(written):
            kind = "pointer"
        elif not scalar and code and isinstance(code.routine, PtxFunction) and index < len(code.routine.parameters):
            declaration = code.routine.parameters[index].declaration
            scalar = _declared_scalar(declaration, param.size)
            may_point = param.size == _POINTER_BYTES and scalar and not real
            if ".ptr" in declaration.split() or (may_point and is_address(code, Parameter(index))):
                kind, scalar = "pointer", None
        if scalar:
            kind = "float" if scalar.is_float else "integer"
        name = param.name or f"param_{index}"
        parameters.append(
            KernelParameter(name, param.size, kind, scalar, tuple(_member(name, m) for m in param.members))
        )
    return parameters


def _member(owner: str, member: ParamMember) -> KernelParameter:
    name = owner + "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in member.path)
    scalar = scalar_named(member.type)
    kind: Kind = "pointer" if scalar is None else "float" if scalar.is_float else "integer"
    size = scalar.bits // 8 if scalar else _POINTER_BYTES
    return KernelParameter(name, size, kind, scalar, (), member.path, member.offset)


def _is_pointer_type(written: str) -> bool:
    outside_arguments = written.rpartition(">")[2]
    return "*" in outside_arguments or "&" in outside_arguments or outside_arguments.endswith("]")


def _declared_scalar(declaration: str, size: int) -> Scalar | None:
    if "[" in declaration:  # a structure
        return None
    words = declaration.split()
    return FLOAT if ".f32" in words else DOUBLE if ".f64" in words else Scalar(f"int{8 * size}_t", 8 * size)
