"""What `cudaFuncSetAttribute` and a launch's attributes have set by the time of the launch."""

from math import prod

from inspector.analysis.host.execution.events import KernelCall
from inspector.analysis.host.given import GivenValues
from inspector.analysis.launch.limits import Settings, SharedLimit
from inspector.ir.expr import Expr, Op, resize
from inspector.ir.simplify import substitute
from inspector.ir.sums import to_signed

_DEFAULT_MODES = (0, 1)  # of cudaSharedMemoryMode: the others allow more than the opt-in


def settings_of(call: KernelCall, given: GivenValues, *, is_exposed: bool) -> Settings:
    """`is_exposed` says that code which was not executed may have set the kernel's attributes too."""
    attributes = call.attributes
    assert attributes

    def known(value: Expr) -> Expr:
        return given.quantity(value, call.guard).expression

    asked = substitute(resize(known(call.invocation.shared.expression), 32), {})
    large_clusters = known(attributes.allows_large_clusters).value
    cluster = tuple(known(size.expression).value or 0 for size in call.cluster)
    is_unread = call.has_other_attributes
    return Settings(
        shared_limits=frozenset(_shared_limit(limit, asked) for limit in _outcomes(known(attributes.shared_limit))),
        has_shared_mode=is_unread or known(attributes.shared_mode).value not in _DEFAULT_MODES,
        may_allow_large_clusters=is_unread or is_exposed or large_clusters != 0,
        cluster=cluster if prod(cluster) else (),
        has_unknown_cluster=is_unread or not prod(cluster) or known(attributes.has_cluster_size).value != 0,
        is_exposed=is_exposed,
    )


def _outcomes(value: Expr) -> set[Expr]:
    found, pending = set(), [value]
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.operands[1:] if node.op is Op.SELECT else ()
    return {node for node in found if node.op is not Op.SELECT}


def _shared_limit(limit: Expr, asked: Expr) -> SharedLimit:
    if limit.value is None:
        return "as launched" if substitute(limit, {}) == asked else "unknown"
    size = to_signed(limit.value, 32)
    return "default" if size == -1 else "unknown" if size < 0 else size
