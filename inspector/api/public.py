"""The Python interface. Its results are the model's records, extended so that a notebook displays them as pages."""

import html
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from msgspec.structs import astuple

from inspector.api import comparing, inspecting
from inspector.api.exporting import to_html
from inspector.model import changes, program
from inspector.model.record import Record

_FRAME = '<iframe title="{}" sandbox="allow-scripts" style="width:100%;height:640px;border:0" srcdoc="{}"></iframe>'

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound=Record)


class Inspection(program.Inspection):
    """What nvcc made of one input."""

    def _repr_html_(self) -> str:
        return _in_frame(self)


class Comparison(changes.Comparison):
    """The differences between two builds."""

    def _repr_html_(self) -> str:
        return _in_frame(self)


def _in_frame(result: Inspection | Comparison) -> str:
    """A frame keeps the page's styles and scripts apart from the notebook's."""
    return _FRAME.format(html.escape(result.name), html.escape(to_html(result)))


def _returning(result_type: type[_Result], function: Callable[_Arguments, Record]) -> Callable[_Arguments, _Result]:
    @wraps(function)
    def wrapper(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        return result_type(*astuple(function(*arguments, **options)))

    return wrapper


inspect = _returning(Inspection, inspecting.inspect)
inspect_source = _returning(Inspection, inspecting.inspect_source)
compare = _returning(Comparison, comparing.compare)
