"""The configuration and the argument values of a launch that really happened."""

from inspector.model.run import ArgumentValue, RunLaunch
from inspector.render.words import count, shorten

_WIDEST_BYTES = 50


def configuration_text(launch: RunLaunch) -> str:
    sizes = [str(x) if y == z == 1 else f"dim3({x}, {y}, {z})" for x, y, z in (launch.grid, launch.block)]
    return ", ".join([*sizes, str(launch.dynamic_shared_bytes)] if launch.dynamic_shared_bytes else sizes)


def short_argument_text(argument: ArgumentValue) -> str:
    """A pointer to host memory is not shown as a number, since that changes from run to run."""
    value = argument.value
    if value is None:
        return f"{{{shorten(argument.data.hex(' '), _WIDEST_BYTES)}}}"
    if argument.buffer:
        return hex(int(value))
    if (argument.type or "").endswith("*"):
        return "a host address" if value else "nullptr"
    return f"{value:.7g}" if argument.type == "float" else str(value)


def argument_text(argument: ArgumentValue) -> str:
    buffer = argument.buffer
    if buffer is None:
        return short_argument_text(argument)
    place = f" from line {buffer.at.line}" if buffer.at else ""
    target = buffer.name or f"{count(buffer.size, 'byte')} of {buffer.kind} memory{place}"
    return f"byte {argument.buffer_offset:,} of {target}" if argument.buffer_offset else target
