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
    from inspector.api.exporting import to_html, to_json
    from inspector.api.public import Comparison, Inspection, compare, inspect, inspect_source

__version__ = "0.1.0"
__all__ = ["Comparison", "Inspection", "InspectorError", "compare", "inspect", "inspect_source", "to_html", "to_json"]

_MODULES = {
    "Comparison": "api.public",
    "Inspection": "api.public",
    "compare": "api.public",
    "inspect": "api.public",
    "inspect_source": "api.public",
    "load_ipython_extension": "teach.notebook",
    "to_html": "api.exporting",
    "to_json": "api.exporting",
}


def __getattr__(name: str) -> object:
    """Imports the interface on first use, so that `cuinspect --help` starts quickly."""
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
