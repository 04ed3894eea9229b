"""The types of a kernel's parameters."""

from inspector.formats.names import parse_name
from inspector.model.program import Kernel


def parameter_types(kernel: Kernel) -> tuple[str, ...]:
    """The types in the mangled name, with aliases resolved. For `extern "C"`, the types as written, if known."""
    return parse_name(kernel.symbol).parameters or tuple(param.type or "" for param in kernel.params)
