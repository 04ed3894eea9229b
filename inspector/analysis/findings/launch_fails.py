"""A launch that the runtime will refuse."""

from collections.abc import Iterator

from inspector.formats.kernel_names import kernel_names
from inspector.model.source import Finding, Launch


def iter_failures(launch: Launch) -> Iterator[Finding]:
    failing = [ruling for ruling in launch.rulings if ruling.verdict == "fails"]
    is_always = launch.verdict == "fails"
    if not failing or not (is_always or launch.is_resolved):
        return
    first, title, where = failing[0], launch.kernel or launch.callee, ""
    if not is_always:
        nulls = {null.function: null.title for null in launch.null_launches}
        title = nulls.get(first.symbol or "") or kernel_names(first.symbol or title).title
    if first.is_for_arch:
        where = " on " + ", ".join(str(ruling.arch) for ruling in failing if ruling.symbol == first.symbol)
    message = f"The launch of `{title}` will fail{where}."
    yield Finding("launch_fails", launch.at, message, first.reason, first.advice, launch.related_symbols)
