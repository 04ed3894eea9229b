"""Executes host code symbolically, and records its calls of CUDA.

`tracing` chooses where to start. `executor` runs statements and calls, `paths` follows branches and loops, `memory` and
`values` hold the state, and `libc` and `cuda` stand in for the functions that the program imports.
"""
