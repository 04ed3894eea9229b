"""GPU architectures, as the toolkit names them."""

import re

from inspector.model.record import Record

_NAME = re.compile(r"(?:sm|compute|lto)_(\d{2,3})([af]?)")

WARP_SIZE = 32


class Arch(Record, order=True):
    number: int
    suffix: str = ""  # "a": this exact GPU only; "f": its family

    @classmethod
    def named(cls, text: str) -> "Arch | None":
        """The first architecture that `text` names in the toolkit's spelling."""
        match = _NAME.search(text)
        return cls(int(match[1]), match[2]) if match else None

    @property
    def virtual_name(self) -> str:
        return f"compute_{self.number}{self.suffix}"

    def is_among(self, selection: "tuple[Arch, ...]") -> bool:
        """Selecting `sm_90` selects `sm_90a` too, and selecting nothing selects all."""
        return not selection or self in selection or Arch(self.number) in selection

    def __str__(self) -> str:
        return f"sm_{self.number}{self.suffix}"
