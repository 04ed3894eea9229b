"""Matches a built file's host symbols to its kernels.

_Z5scalePf                        the kernel's own name: the host function whose address is registered
_Z25__device_stub__Z5scalePfPf    the stub that it calls, unless that was inlined
_Z20__device_stub__scalePf        clang's, which is both
?__device_stub__Z5scalePf@@YAXPEAM@Z     a stub from Microsoft's compiler
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from inspector.formats.binary.host_file import HostFile
from inspector.formats.kernel_names import kernel_names
from inspector.formats.names import without_module_prefix
from inspector.model.program import HostKernel, HostSymbols, Image

_STUB = re.compile(r"(?P<length>\d{1,5})(?=__device_stub__)")
_STUB_PREFIX = "__device_stub__"
_CONSTRUCTORS = ("__sti____cudaRegisterAll", "__cuda_module_ctor")  # nvcc's and clang's
_CUDA_FUNCTION = re.compile(r"_*cuda[A-Z]|cu[A-Z]")
# The host compiler marks internal linkage with an L, and names an anonymous namespace in its own way.
_INTERNAL = re.compile(r"(?<=^_Z)L|(?<=[a-zA-Z_\d])L(?=\d)")


def host_symbols(files: Sequence[HostFile], images: Iterable[Image]) -> HostSymbols:
    titles = {kernel.symbol: kernel.title for image in images for kernel in image.kernels}
    entries = {_key(symbol): symbol for symbol in titles}
    functions: dict[str, str] = {}
    stubs: dict[str, str] = {}
    defined: set[str] = set()
    imported: set[str] = set()
    registrations = 0
    has_msvc_names = False
    for symbol in (symbol for file in files for symbol in file.iter_symbols()):
        name = symbol.name
        if _CUDA_FUNCTION.match(name):
            (defined if symbol.is_defined else imported).add(name)
        if not (symbol.is_defined and symbol.is_function) or "." in name:  # `.cold` and `.isra` are parts and copies
            continue
        has_msvc_names |= name.startswith("?")
        if any(constructor in name for constructor in _CONSTRUCTORS):
            registrations += 1
        elif _STUB_PREFIX in name:
            candidates = list(_iter_candidates(name))
            launched, is_host_function = next((one for one in candidates if _key(one[0]) in entries), candidates[0])
            stubs[launched] = name
            if is_host_function and _key(launched) in entries:
                functions[entries[_key(launched)]] = name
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
        has_msvc_names=has_msvc_names,
    )


def _iter_candidates(stub: str) -> Iterator[tuple[str, bool]]:
    """Yields each kernel symbol that a stub's name can encode, and whether the stub is its host function too."""
    mangled = _STUB.search(stub)
    if mangled is None:
        name = stub.partition(_STUB_PREFIX)[2].partition("@")[0]
        yield (f"_{name}", False) if stub.startswith("?") else (name, True)
        return
    for start in range(mangled.start(), mangled.end()):  # a scope's name may end in a digit too
        end = mangled.end() + int(stub[start : mangled.end()])
        name = stub[mangled.end() + len(_STUB_PREFIX) : end]
        if re.match(r"Z[\dNL]|_?nv_static_", name):  # nvcc's holds the whole of the kernel's symbol
            yield f"_{name}", False
        yield f"{stub[:start]}{len(name)}{name}{stub[end:]}", True


def _key(symbol: str) -> str:
    return _INTERNAL.sub("", without_module_prefix(symbol))


def _extern_c(launched: str, titles: dict[str, str]) -> str | None:
    """Its stub is named after the symbol that it would have had in C++."""
    name = kernel_names(launched).name
    return name if name in titles else None
