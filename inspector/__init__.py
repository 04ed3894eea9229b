"""See what nvcc really makes of a CUDA file.

    import inspector

    result = inspector.inspect("vector_add.cu", archs=["sm_80", "sm_90"])
    page = inspector.to_html(result)     # one self-contained page
    facts = inspector.to_json(result)    # functions, launches, images, diagnostics
    inspector.compare(result, result, old_arch="sm_80", new_arch="sm_90").changed

A failed compile is a result, with `result.failed` set. Any other failure raises `InspectorError`.
The names in `__all__` are the public interface; the submodules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from inspector.errors import InspectorError

if TYPE_CHECKING:
    from inspector.api.comparing import compare
    from inspector.api.exporting import to_html, to_json
    from inspector.api.inspecting import inspect, inspect_source
    from inspector.model.changes import Comparison
    from inspector.model.program import Inspection

__version__ = "0.1.0"
__all__ = ["Comparison", "Inspection", "InspectorError", "compare", "inspect", "inspect_source", "to_html", "to_json"]

_HOMES = {
    "Comparison": "model.changes",
    "Inspection": "model.program",
    "compare": "api.comparing",
    "inspect": "api.inspecting",
    "inspect_source": "api.inspecting",
    "load_ipython_extension": "teach.notebook",
    "to_html": "api.exporting",
    "to_json": "api.exporting",
}


def __getattr__(name: str) -> object:
    """The parsers load on first use, so that `cuinspect --help` starts at once."""
    if name in _HOMES:
        import_module(f"{__name__}.api.display")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
