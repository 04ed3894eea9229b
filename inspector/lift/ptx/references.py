"""Which functions and variables of a PTX module lead to which."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from inspector.formats.graph import reachable
from inspector.model.code import Directive, Instruction, PtxModule, PtxVariable

WORD = re.compile(r"[%$A-Za-z_][$\w]*")


class References:
    """It goes by the text, so that asking decodes no function."""

    def __init__(self, module: PtxModule) -> None:
        self.module = module
        self.variables = {variable.name: variable for variable in module.variables}
        self.functions = {function.symbol: function for function in module.functions}
        self.prototypes = {function.symbol: function for function in module.prototypes}
        self.names = dict.fromkeys([*self.variables, *self.functions, *self.prototypes])
        aliases = (WORD.findall(text) for text in module.directives if text.startswith(".alias"))
        self.aliases = {words[1]: words[-1] for words in aliases if len(words) == 3}
        self._mentions: dict[str, list[str]] = {}
        self._words: dict[str, dict[str, None]] = {}

    def reached_from(self, symbols: Iterable[str]) -> set[str]:
        """They themselves too."""
        return set(reachable(symbols, self.mentions))

    def named_from(self, symbols: Iterable[str]) -> set[str]:
        """The same, without what only a call through a pointer might reach."""
        return set(reachable(symbols, lambda name: self.names.keys() & self.words(name)))

    def mentions(self, name: str) -> list[str]:
        """The module's names that a function or a variable refers to directly."""
        if name not in self._mentions:
            words = (*self.words(name), *self.pointer_targets(name))
            self._mentions[name] = [word for word in dict.fromkeys(words) if word in self.names]
        return self._mentions[name]

    def words(self, name: str) -> Collection[str]:
        """All the names that a function or a variable uses, in order. To declare one is not to use it."""
        if name not in self._words:
            texts = [self.aliases.get(name, "")]
            if variable := self.variables.get(name):
                texts.append(variable.initializer or "")
            for statement in self.functions[name].body if name in self.functions else ():
                if isinstance(statement, Instruction):
                    texts += statement.operands
                elif isinstance(statement, PtxVariable):
                    texts.append(statement.initializer or "")
                elif isinstance(statement, Directive):
                    texts.append(statement.text)
            self._words[name] = dict.fromkeys(WORD.findall(" ".join(dict.fromkeys(texts))))
        return self._words[name]

    def pointer_targets(self, name: str) -> list[str]:
        """What a function's calls through pointers might reach."""
        body = self.functions[name].body if name in self.functions else ()
        calls_pointers = any(
            isinstance(statement, Directive) and ".callprototype" in statement.text for statement in body
        )
        return self._pointed_to if calls_pointers else []

    @cached_property
    def _pointed_to(self) -> list[str]:
        """The functions whose address is taken."""
        texts = [variable.initializer or "" for variable in self.module.variables]
        for function in self.module.functions:
            for statement in function.body:
                if not (isinstance(statement, Instruction) and statement.opcode.startswith("call")):
                    texts.append(str(statement))
        words = dict.fromkeys(WORD.findall(" ".join(texts)))
        return [word for word in words if word in self.functions or word in self.aliases]
