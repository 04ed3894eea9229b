"""Results in a notebook, which looks for `_repr_html_` on the result itself.

The method is attached from here, so that the model need not know how it is painted.
"""

import html

from inspector.api.exporting import to_html
from inspector.model.changes import Comparison
from inspector.model.program import Inspection


def to_frame(result: Inspection | Comparison) -> str:
    """The page in a frame, so that its styles and script stay out of the notebook's."""
    frame = '<iframe title="{}" sandbox="allow-scripts" style="width:100%;height:640px;border:0" srcdoc="{}"></iframe>'
    return frame.format(html.escape(result.name), html.escape(to_html(result)))


for _result in (Inspection, Comparison):
    setattr(_result, "_repr_html_", to_frame)  # noqa: B010
