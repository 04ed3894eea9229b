"""A launch that the runtime will reject."""

from collections.abc import Iterator

from inspector.formats.kernel_names import kernel_names
from inspector.model.findings import Finding, LaunchFails
from inspector.model.source import Launch


def iter_failures(launch: Launch) -> Iterator[Finding]:
    failing = [(each, each.error) for each in launch.rulings if each.verdict == "fails" and each.error]
    is_always = launch.verdict == "fails"
    if not failing or not (is_always or launch.is_resolved):
        return
    (first, error), title = failing[0], launch.kernel or launch.callee
    if not is_always:
        nulls = {null.function: null.title for null in launch.null_launches}
        title = nulls.get(first.symbol or "") or kernel_names(first.symbol or title).title
    archs = tuple(each.arch for each, _ in failing if each.arch and each.symbol == first.symbol)
    yield LaunchFails(
        title, error, first, archs if error.is_for_arch else (), at=launch.at, symbols=launch.related_symbols
    )
