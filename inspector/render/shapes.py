"""What a picture is made of. Lengths are pixels from the top left, and all text is of one fixed-width size."""

import math
from typing import Literal

from inspector.model.record import Record
from inspector.model.source import Location
from inspector.render.words import shorten

Tone = Literal["plain", "host", "device", "muted", "error", "warning"]

CHARACTER = 7.3  # pixels per character
LINE_HEIGHT = 16
PADDING = 6


class Box(Record):
    x: float
    y: float
    width: float
    height: float
    tone: Tone = "plain"
    fill: Literal["wash", "solid", "none", "empty"] = "wash"  # "empty" is dashed: padding, or what is not used
    label: str = ""  # in its middle, cut to fit
    hint: str = ""  # shown under the pointer
    at: Location | None = None  # the source line that it stands for

    @property
    def fitted_label(self) -> str:
        return fit(self.label, self.width)


class Label(Record):
    x: float
    y: float  # of the text's vertical centre
    text: str
    tone: Tone = "plain"
    anchor: Literal["start", "middle", "end"] = "start"
    is_bold: bool = False


class Line(Record):
    points: tuple[tuple[float, float], ...]
    tone: Tone = "muted"
    is_arrow: bool = False
    is_dashed: bool = False

    @property
    def heading(self) -> int:
        """The direction of its last segment, in degrees."""
        (x0, y0), (x1, y1) = self.points[-2:]
        return round(math.degrees(math.atan2(y1 - y0, x1 - x0)))


Shape = Box | Label | Line


def text_width(text: str) -> int:
    return math.ceil(len(text) * CHARACTER)


def fit(text: str, width: float) -> str:
    room = int((width - 2) / CHARACTER)
    return shorten(text, room) if room > 1 or len(text) <= room else ""
