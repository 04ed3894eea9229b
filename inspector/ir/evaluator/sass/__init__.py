"""Follows machine code, because ptxas merges, narrows and drops the PTX's accesses, also across source lines.

It computes what addresses and guards are made of, for sm_70 and later. NVIDIA does not document these instructions, so
the tests hold each kernel's SASS against its PTX: both must touch the same bytes. An instruction that is not listed
leaves its results unknown.
"""
