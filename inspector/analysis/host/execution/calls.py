"""The call stack of symbolic execution."""

import re
from collections.abc import Sequence

from inspector.formats.names import parse_name
from inspector.lift.host.statements import Call, HostFunction
from inspector.model.record import Record

_VARIANT = re.compile(r"(?:_v\d|_pt(?:ds|sz))+$")  # macros of the runtime's headers add these


class CallSite(Record):
    caller: HostFunction
    call: Call  # it has a position only in the user's code
    callee: str


def user_site(stack: Sequence[CallSite]) -> CallSite | None:
    """The innermost call that the user wrote."""
    return next((site for site in reversed(stack) if site.call.at), None)


def api_name(symbol: str) -> str:
    """A function's name as NVIDIA's manuals give it, without template arguments and inline namespaces."""
    name = parse_name(symbol)
    match name.scope:
        case ("thrust", *_) if "detail" not in name.scope:  # a container's helpers have the names of algorithms too
            return f"thrust::{name.base}"
        case ("cub", *_, owner):
            return f"cub::{owner}::{name.base}"
    return "::".join((*name.scope, _VARIANT.sub("", name.base)))
