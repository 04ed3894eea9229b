"""The types of a kernel's parameters."""

from inspector.formats.names import parse_name
from inspector.model.program import Kernel


def parameter_types(kernel: Kernel) -> tuple[str, ...]:
    """The symbol has the real types, with no alias. An `extern "C"` one has none: then as written, or empty."""
    return parse_name(kernel.symbol).parameters or tuple(param.type or "" for param in kernel.params)
