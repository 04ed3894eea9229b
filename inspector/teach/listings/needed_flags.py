"""Finds flags that a listing needs, in its comments and in the hints on nvcc's errors."""

import re
from collections.abc import Sequence

from inspector.model.source import Diagnostic

_SWITCH = re.compile(r"--extended-lambda|--expt-relaxed-constexpr|-rdc=true")
_IN_COMMENT = re.compile(r"(?://|/\*).*?(--(?:(?:expt-)?extended-lambda|expt-relaxed-constexpr)|-rdc=true)\b")
_ARCH = re.compile(r"-a (sm_\d+[af]?)")


def named_in_comments(code: str) -> list[str]:
    return list(dict.fromkeys(_IN_COMMENT.findall(code)))


def asked_for(errors: Sequence[Diagnostic]) -> list[str]:
    hints = " ".join(error.hint or "" for error in errors)
    archs = sorted(_ARCH.findall(hints), key=lambda arch: (len(arch.rstrip("af")), arch))
    return [*dict.fromkeys(_SWITCH.findall(hints)), *(f"-arch={arch}" for arch in archs[-1:])]
