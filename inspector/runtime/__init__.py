"""A stand-in for the CUDA runtime, which runs a real host program against the simulator.

The program is a child process. `shim.c` forwards its runtime calls over a socket (`host`), and `calls/` implements them
on a `Context`. Work runs at once, when it is queued. `ordering` tracks what a GPU could still have in flight, so a
missing wait is found from the program's synchronization and not from its timing.
"""
