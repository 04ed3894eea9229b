"""A kernel's integer locals that never change, so that margin notes can call a register by its name."""

from msgspec.structs import replace

from inspector.analysis.constants import Constants, initializers
from inspector.analysis.outline import Outline
from inspector.analysis.scopes import Binding, binding_at
from inspector.formats.cxx import declared_name, text_of
from inspector.formats.syntax_tree import Node, iter_descendants
from inspector.model.source import FixedLocal, Function, Location

Locals = tuple[FixedLocal, ...]


def with_fixed_locals(functions: tuple[Function, ...], passes: list[tuple[Outline, Constants]]) -> tuple[Function, ...]:
    """Only where every device pass has the same ones."""
    found: dict[tuple[Location, str | None], set[Locals]] = {}
    for outline, constants in passes:
        for definition in outline.definitions:
            function = definition.function
            if function.space == "kernel":
                found.setdefault((function.at, function.name), set()).add(_fixed_locals(definition.node, constants))
    agreed = {key: options.pop() for key, options in found.items() if len(options) == 1}
    return tuple(replace(f, fixed_locals=agreed.get((f.at, f.name), ())) for f in functions)


def _fixed_locals(kernel: Node, constants: Constants) -> Locals:
    fixed: dict[str, FixedLocal] = {}
    for binding in _declared_in(kernel):
        name = text_of(binding.name)
        scalar = constants.scopes.scalar(binding.type_text, binding.owner)
        is_index = binding.type_text == "auto" or (scalar and not scalar.is_float and scalar.bits >= 32)
        items = initializers(binding) or []
        if is_index and not binding.shape and len(items) == 1 and _is_fixed(name, kernel, constants):
            inputs = (text_of(node) for node in iter_descendants(binding.declarator) if node.type == "identifier")
            if all(_is_fixed(other, kernel, constants) for other in inputs):
                fixed[name] = FixedLocal(name, items[0], scalar and scalar.is_signed, scalar.bits if scalar else 32)
    return tuple(fixed.values())


def _is_fixed(name: str, kernel: Node, constants: Constants) -> bool:
    """It has one meaning and one value throughout the kernel."""
    own = [b for b in constants.scopes.bindings(name) if kernel.start_byte <= b.name.start_byte < kernel.end_byte]
    return len(own) <= 1 and not any(map(constants.mutations.can_change, own))


def _declared_in(kernel: Node) -> list[Binding]:
    names = (declared_name(node) for node in iter_descendants(kernel) if node.type == "init_declarator")
    return [binding for name in names if name and (binding := binding_at(name))]
