"""A kernel that nothing names."""

from collections.abc import Iterator

from inspector.cxx.constants import Constants
from inspector.model.program import Inspection
from inspector.model.source import Finding


def iter_unused_kernels(inspection: Inspection, passes: list[Constants]) -> Iterator[Finding]:
    has_main = any(function.name == "main" for function in inspection.functions)
    for function in inspection.functions:
        name = function.name
        if function.space != "kernel" or not name or function.at.file != inspection.files[0].name:
            continue
        symbols = tuple(symbol for fate in function.device for symbol in fate.symbols)
        has_no_code = function.device and not symbols
        is_for_loading = name in symbols and not has_main  # extern "C", to be found by its name
        if not is_for_loading and not any(_is_named(name, constants) for constants in passes):
            yield Finding(
                "unused_kernel",
                function.at,
                f"Nothing in this file launches or names the kernel `{function.title}`.",
                "Its name stands only where it is declared" + (", so no code is made for it." if has_no_code else "."),
                "Launch it or remove it, unless another file uses it.",
                symbols,
            )


def _is_named(name: str, constants: Constants) -> bool:
    """In code or in a string. An explicit instantiation names a kernel too."""
    scopes = constants.scopes
    return scopes.syntax.word_counts_with_strings[name] > scopes.count_declarations(name)
