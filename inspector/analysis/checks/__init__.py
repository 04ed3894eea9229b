"""Finds bugs in kernels. A `Checker` watches one simulated launch, and turns what it observed into findings.

`static` chooses the launches of a program that is not run. `run` and `diff` bring their own.
"""
