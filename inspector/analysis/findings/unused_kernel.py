"""A kernel that is never launched or referenced."""

from collections.abc import Iterator

from inspector.model.findings import Finding, UnusedKernel
from inspector.model.program import Inspection
from inspector.source.scopes import Scopes


def iter_unused_kernels(inspection: Inspection, passes: list[Scopes]) -> Iterator[Finding]:
    has_main = any(function.name == "main" for function in inspection.functions)
    for function in inspection.functions:
        name = function.name
        if function.space != "kernel" or not name or function.at.file != inspection.files[0].name:
            continue
        symbols = tuple(symbol for fate in function.device for symbol in fate.symbols)
        has_code = bool(symbols) or not function.device
        is_for_loading = name in symbols and not has_main  # extern "C", so a program may load it by name
        if not is_for_loading and not any(_is_named(name, scopes) for scopes in passes):
            yield UnusedKernel(function.title, has_code, at=function.at, symbols=symbols)


def _is_named(name: str, scopes: Scopes) -> bool:
    """Whether the name is used in code or in a string. An explicit instantiation counts as a use."""
    return scopes.syntax.word_counts_with_strings[name] > scopes.count_declarations(name)
