"""The kinds of work that instructions do, in the same terms for PTX and SASS."""

from typing import Literal, get_args

Work = Literal[
    "global_load",
    "global_store",
    "shared_load",
    "shared_store",
    "generic_load",
    "generic_store",
    "constant_load",
    "local",
    "async_copy",
    "texture",
    "atomic",
    "tensor",
    "fp16",
    "fp32",
    "fp64",
    "barrier",
    "warp",
    "call",
    "integer",
    "move",
    "branch",
    "other",
]
WORKS: tuple[Work, ...] = get_args(Work)
