"""`.cudafe1.stub.c`: a launch stub for each kernel, and the registration that runs before `main`.

void __device_stub__Z1kPi(int *__par0){__cudaLaunchPrologue(1);__cudaSetupArgSimple(__par0, 0UL);...}
void k( int *__cuda_0){__device_stub__Z1kPi( __cuda_0);}
... __cudaRegisterEntry(__T7, ((void ( *)(int *))k), _Z1kPi, (-1));
"""

import re
from collections.abc import Iterator

from inspector.formats.brackets import bracket_end, iter_top_level
from inspector.model.program import HostSide, Stub, StubArgument

_STUB_NAME = re.compile(r"\b(__device_stub_\w+)\s*\(")
_SLOT = re.compile(r"__cudaSetupArg\w*\(\s*\w+,\s*(\d{1,9})U?L*\s*\)")
_ENTRY = re.compile(r"__cudaRegisterEntry\(\w+,\s*(\(.*?\)),\s*([\w$]+),\s*\(?-?\d+\)?(?:,\s*\w+)*\);")
_VARIABLE = re.compile(r"__cudaRegister\w*Variable\(\w+,\s*__shadow_var\(\s*([\w$]+)")
_RUNTIME_CALL = re.compile(r"\b(_*cuda(?!AddressOf)[A-Z]\w+)\s*\(")
_REGISTRATION = re.compile(r"[^{]*\b(?:__nv_cudaEntityRegisterCallback|__sti____cudaRegisterAll\w*)\s*\(")
_LAUNCH_IMPORT = re.compile(r"_*cudaLaunchKernel(?:_ptsz)?")


def parse_stub_file(name: str, text: str, expanded: str | None, imports: frozenset[str]) -> HostSide:
    """`expanded` is the same text after the host's preprocessor; `imports` are the object's undefined symbols."""
    written = list(_iter_definitions(text))
    after = list(_iter_definitions(expanded or ""))
    expansions = dict(_iter_stubs(after))
    # A stub's name need not hold its entry's (lambdas, extern "C"), but both name the same host function.
    entries = {_unspaced(match[1]): match for match in _ENTRY.finditer(" ".join(written))}
    callers = {call[1]: text for text in written if (call := _STUB_NAME.search(text, text.index("{")))}
    stubs = []
    for stub_name, definition in _iter_stubs(written):
        entry = entries.get(_launched_function(definition))
        if entry is None:
            continue
        expansion = expansions.get(stub_name)
        calls = tuple(dict.fromkeys(_RUNTIME_CALL.findall(expansion or "")))
        stubs.append(
            Stub(
                symbol=entry[2],
                name=stub_name,
                callers=callers.get(stub_name, ""),
                text=definition,
                slots=tuple(StubArgument(slot[0], int(slot[1])) for slot in _SLOT.finditer(definition)),
                registration=entry[0],
                expanded=expansion,
                runtime_calls=calls,
                imported_launch=_imported_launch(calls, imports),
            )
        )
    return HostSide(name, text, tuple(stubs), _registration(written), _registration(after) or None)


def registered_variables(text: str) -> set[str]:
    return set(_VARIABLE.findall(text))


def _iter_definitions(text: str) -> Iterator[str]:
    """Each function definition, on one line."""
    code = " ".join(re.sub(r"(?m)^\s*?#.*$", "", text).split())
    start = 0
    for index, mark in iter_top_level(code):
        if mark in ";}":
            if mark == "}" and "{" in (definition := code[start : index + 1].strip()):
                yield definition
            start = index + 1


def _iter_stubs(definitions: list[str]) -> Iterator[tuple[str, str]]:
    for definition in definitions:
        if name := _STUB_NAME.search(definition, 0, definition.index("{")):
            yield name[1], definition


def _unspaced(text: str) -> str:
    return text.replace(" ", "")


def _launched_function(stub: str) -> str:
    match = re.search(r"__cudaLaunch\w*\(\(\(char \*\)(?=\()", stub)
    return _unspaced(stub[match.end() : bracket_end(stub, match.end())]) if match else ""


def _imported_launch(calls: tuple[str, ...], imports: frozenset[str]) -> str | None:
    """Finds the imported launch function. In CUDA 13 the stub calls it through an inline helper."""
    if not calls:
        return None
    family = calls[-1].removesuffix("_helper")
    return min((name for name in imports if _LAUNCH_IMPORT.fullmatch(name) and name.startswith(family)), default=None)


def _registration(definitions: list[str]) -> str:
    return " ".join(filter(_REGISTRATION.match, definitions))
