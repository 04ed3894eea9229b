"""The PTX modules of one architecture, one from each fatbin, as a single module."""

import re

from msgspec.structs import replace

from inspector.formats.ptx.module import parse_ptx
from inspector.model.code import PtxFunction, PtxModule, PtxVariable


class JoinedModules:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.has_renamed = False
        self._modules: list[PtxModule] = []
        self._defined: dict[str, str] = {}

    def add(self, text: str, artifact: str) -> PtxModule:
        """Adds a module, and returns it as parsed before any renaming."""
        module = original = parse_ptx(text, artifact)
        self.texts.append(text)
        if len(self._modules) == 1:
            self._defined = _definitions(self._modules[0])
        # Each module has its own `$str` and static functions, and one must not pass for another.
        # A function that uses a renamed one then differs too.
        while self._modules and (clashes := self._clashes(module)):
            pattern = rf"(?<![\w$%.])(?:{'|'.join(map(re.escape, clashes))})(?![\w$])"
            text, replaced = re.subn(pattern, rf"\g<0>$m{len(self.texts)}", text)
            if not replaced:
                break
            module, self.has_renamed = parse_ptx(text, artifact), True
        if self._modules:
            self._defined |= _definitions(module)
        self._modules.append(module)
        return original

    def module(self) -> PtxModule | None:
        modules = self._modules
        if len(modules) < 2:
            return next(iter(modules), None)
        functions = {(f.symbol, _body(f)): f for module in modules for f in module.functions}
        defined = {symbol for symbol, _ in functions}
        prototypes = {p.symbol: p for module in modules for p in module.prototypes if p.symbol not in defined}
        definitions_last = sorted((v for module in modules for v in module.variables), key=_is_definition)
        return replace(
            modules[0],
            variables=tuple({variable.name: variable for variable in definitions_last}.values()),
            functions=tuple(functions.values()),
            prototypes=tuple(prototypes.values()),
        )

    def _clashes(self, module: PtxModule) -> list[str]:
        return [name for name, text in _definitions(module).items() if self._defined.get(name, text) != text]


def _is_definition(variable: PtxVariable) -> bool:
    return ".extern" not in variable.declaration


def _body(function: PtxFunction) -> str:
    """The function's text without the function index in its labels, for comparing definitions."""
    return re.sub(r"BB\d+_", "BB", " ".join(map(str, function.body)))


def _definitions(module: PtxModule) -> dict[str, str]:
    variables = {variable.name: str(variable) for variable in module.variables if _is_definition(variable)}
    return variables | {function.symbol: _body(function) for function in module.functions if function.kind == "func"}
