"""What each `Op` computes. The simulator and the constant folder both get their arithmetic here.

`vector_function` is the definition, on NumPy lanes. `scalar_source` gives the same function as Python source over
plain integers, and `fold` evaluates that. A table recorded on a GPU checks the first.
"""
