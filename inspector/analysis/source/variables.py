"""Where each `__device__`, `__constant__`, `__shared__` and `__managed__` variable lives."""

from collections import defaultdict

from msgspec.structs import replace

from inspector.analysis.source.evidence import DeviceEvidence
from inspector.formats.names import parse_name, without_module_prefix
from inspector.formats.nvcc.stub import registered_variables
from inspector.model.code import PtxVariable
from inspector.model.source import Location, Variable
from inspector.source.outline import Outline


def settle_variables(outlines: list[Outline], devices: list[DeviceEvidence], stub: str) -> tuple[Variable, ...]:
    emitted: defaultdict[tuple[Location, str], dict[str, int | None]] = defaultdict(dict)
    dynamic, zero_filled = set(), set()
    for device in devices:
        local = (s for function in device.ptx.functions for s in function.body if isinstance(s, PtxVariable))
        for storage in (*device.ptx.variables, *local):
            name = parse_name(storage.name).base
            if storage.space == "shared" and storage.size is None:
                dynamic.add(name)  # declared once, however many kernels name it
            elif entity := device.kept.get(storage.name) or device.kept.get(without_module_prefix(storage.name)):
                emitted[entity.at, name][storage.name] = storage.size
                if ".extern" not in storage.declaration and storage.initializer is None:
                    zero_filled.add(storage.name)
    registered = registered_variables(stub)
    declared = dict.fromkeys(d.variable for outline in outlines for d in outline.declarations if d.variable)
    defined = {variable.name for variable in declared if not variable.is_extern}
    variables = []
    for variable in declared:
        is_dynamic = variable.is_extern and variable.name in dynamic and not emitted[variable.at, variable.name]
        found = {variable.name: None} if is_dynamic else emitted[variable.at, variable.name]
        variables.append(
            replace(
                variable,
                symbols=tuple(found) if devices else None,
                sizes=tuple(sorted({size for size in found.values() if size is not None})),
                is_registered=not registered.isdisjoint(found),
                is_made_static=variable.name not in defined and not zero_filled.isdisjoint(found),
            )
        )
    return tuple(variables)
