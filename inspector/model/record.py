"""The base of every record."""

from typing import dataclass_transform

import msgspec


@dataclass_transform(frozen_default=True)
class Record(msgspec.Struct, frozen=True):
    """Immutable, compared by value, and serialisable by msgspec."""
