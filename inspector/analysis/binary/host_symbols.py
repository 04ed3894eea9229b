"""The host's side of a built file, as far as its symbols tell.

_Z5scalePf                        the kernel's own name: the host function whose address is registered
_Z25__device_stub__Z5scalePfPf    the stub that it calls, unless that was inlined
"""

import re
from collections.abc import Iterable, Sequence

from inspector.formats.binary.elf import FUNCTION, Elf
from inspector.formats.kernel_names import kernel_names
from inspector.formats.names import without_module_prefix
from inspector.model.program import HostKernel, HostSymbols, Image

_STUB = re.compile(r"(?P<length>\d{1,5})(?=__device_stub__)")
_CUDA_FUNCTION = re.compile(r"_*cuda[A-Z]|cu[A-Z]")
# The host compiler marks internal linkage with an L, and names an anonymous namespace in its own way.
_INTERNAL = re.compile(r"(?<=^_Z)L|(?<=[a-zA-Z_\d])L(?=\d)")


def host_symbols(files: Sequence[Elf], images: Iterable[Image]) -> HostSymbols:
    titles = {kernel.symbol: kernel.title for image in images for kernel in image.kernels}
    entries = {_key(symbol): symbol for symbol in titles}
    functions: dict[str, str] = {}
    stubs: dict[str, str] = {}
    defined: set[str] = set()
    imported: set[str] = set()
    registrations = 0
    for symbol in (symbol for file in files for symbol in file.iter_symbols()):
        name = symbol.name.partition("@")[0]
        if _CUDA_FUNCTION.match(name):
            (defined if symbol.section else imported).add(name)
        if not symbol.section or symbol.type != FUNCTION or "." in name:  # `.cold` and `.isra` are parts and copies
            continue
        if "__sti____cudaRegisterAll" in name:
            registrations += 1
        elif stub := _STUB.search(name):
            identifier = name[stub.end() : stub.end() + int(stub["length"])]
            stubs[identifier.removeprefix("__device_stub_")] = name
        elif _key(name) in entries:
            functions[entries[_key(name)]] = name
    joined = {launched: entries.get(_key(launched)) or _extern_c(launched, titles) for launched in stubs}
    stub_of = {entry: stubs[launched] for launched, entry in joined.items()}
    kernels = [
        HostKernel(title, symbol, functions.get(symbol), stub_of.get(symbol)) for symbol, title in titles.items()
    ]
    unjoined = [HostKernel(kernel_names(name).title, None, None, stubs[name]) for name in stubs if not joined[name]]
    return HostSymbols(
        is_stripped=not any(file.has_symbol_table for file in files),
        kernels=(*kernels, *unjoined),
        registrations=registrations,
        imports=tuple(sorted(imported - defined)),
    )


def _key(symbol: str) -> str:
    return _INTERNAL.sub("", without_module_prefix(symbol))


def _extern_c(launched: str, titles: dict[str, str]) -> str | None:
    """Its stub is named after the symbol that it would have had in C++."""
    name = kernel_names(launched).name
    return name if name in titles else None
