"""Sizes and offsets at an alignment."""


def round_up(size: int, alignment: int) -> int:
    return (size + alignment - 1) // alignment * alignment
