"""The verdict on each pair of PTX functions: first on the pair alone, then including everything that it uses."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest

from inspector.diff.prove.congruence import are_congruent
from inspector.diff.prove.program import Program
from inspector.diff.prove.shapes import signature_shape
from inspector.diff.prove.symbols import Symbols
from inspector.formats.names import parse_name
from inspector.model.changes import Cause, Verdict


@dataclass
class Judgement:
    verdict: Verdict
    causes: list[Cause]
    code_differs: bool = False  # its own instructions were not shown to be the same

    def add(self, cause: Cause) -> None:
        self.verdict = "changed"
        if cause not in self.causes:
            self.causes.append(cause)


def judge(old: Program, new: Program) -> Judgement:
    """Assumes that the functions which they call are the same on both sides."""
    causes = list(dict.fromkeys(iter_causes(old, new)))
    if old.is_spelled_like(new) and _strings(old) == _strings(new):
        return Judgement("changed" if causes else "identical", causes)
    if old.numbering and new.numbering:
        differs = not (are_congruent(old.numbering.graph, new.numbering.graph) or _agree_without_branches(old, new))
    else:
        differs = True
        causes.append(Cause("unread", old.unread or new.unread or ""))
    return Judgement("changed" if differs or causes else "same", causes, differs)


def _agree_without_branches(old: Program, new: Program) -> bool:
    (old_branches, old_effects), (new_branches, new_effects) = _count_effects(old), _count_effects(new)
    if old_effects != new_effects or old_branches == new_branches:  # it could not succeed, or would add nothing
        return False
    before, after = old.converted_numbering(), new.converted_numbering()
    return bool(before and after and are_congruent(before.graph, after.graph))


def _count_effects(program: Program) -> tuple[int, Counter[str]]:
    """The number of conditional branches, and of each kind of load and side effect."""
    placed = [operation for operation in program.ir.operations if operation.role != "pure"]
    choices = sum(operation.role == "branch" and not operation.is_jump for operation in placed)
    return choices, Counter(operation.opcode.base for operation in placed if operation.role != "branch")


def iter_causes(old: Program, new: Program) -> Iterator[Cause]:
    if signature_shape(old.function) != signature_shape(new.function):
        yield Cause("parameters")
    if old.attributes != new.attributes:
        yield Cause("directives")
    if settings := old.symbols.settings ^ new.symbols.settings:
        yield Cause("module", min(settings))
    for identity, before in old.variables.items():
        after = new.variables.get(identity)
        if after and old.symbols.variable_shape(before) != new.symbols.variable_shape(after):
            yield Cause("variable", parse_name(after.name).base)
    for before_item, after_item in zip_longest(old.layout.items(), new.layout.items(), fillvalue=(None, None)):
        if before_item[0] != after_item[0] and (moved := after_item[1] or before_item[1]):
            yield Cause("layout", moved.space)
    callees = new.literal_callees
    for callee, types in old.literal_callees.items():
        if callees.get(callee, types) != types:
            yield Cause("callee", parse_name(callee).title)


def _strings(program: Program) -> dict[str, object]:
    """A string is identified by its bytes, so the same name may stand for different strings."""
    return {v.name: identity for identity, v in program.variables.items() if v.string is not None}


def propagate_verdicts(judgements: Mapping[str, Judgement], old: Symbols, new: Symbols) -> None:
    """Lowers each verdict to the worst of those that it depends on. `judgements` is keyed by the new symbols."""
    old_names = {stable: name for name, stable in old.stable.items()}
    users: dict[str, list[str]] = {}
    changed = []
    for name, stable in new.stable.items():
        if new.identity(name) != stable:
            continue  # a string, whose bytes are part of the code that names it
        for used in new.mentions(name):
            users.setdefault(used, []).append(name)
        before = old_names.get(stable)
        if name in judgements and judgements[name].verdict == "changed":
            changed.append(name)
        elif before is None or old.shape(before) != new.shape(name) or _targets(old, before) != _targets(new, name):
            changed.append(name)
            if name in judgements and before:
                judgements[name].add(Cause("pointers"))
    for user, used in iter_uses_of(changed, users):
        if (judgement := judgements.get(user)) and (new.stable[used] in old_names or not judgement.code_differs):
            parsed = parse_name(used)
            judgement.add(Cause("variable", parsed.base) if used in new.variables else Cause("callee", parsed.title))
    respelled = [name for name, judgement in judgements.items() if judgement.verdict == "same"]
    for user, _ in iter_uses_of(respelled, users):
        if user in judgements and judgements[user].verdict == "identical":
            judgements[user].verdict = "same"


def _targets(symbols: Symbols, name: str) -> set[str]:
    return {symbols.stable[target] for target in symbols.pointer_targets(name)}


def iter_uses_of(sources: list[str], users: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Each use that leads to one of `sources`, as (user, used)."""
    pending, seen = list(sources), set(sources)
    while pending:
        used = pending.pop()
        for user in users.get(used, ()):
            if user != used:
                yield user, used
            if user not in seen:
                seen.add(user)
                pending.append(user)
