"""What each `Op` computes. The simulator and the constant folder both get their arithmetic here.

`vector_function` is the definition, on NumPy lanes. `scalar_source` gives the same function as Python source over
plain integers, and `fold` evaluates that. A table recorded on a GPU checks the first.
"""

from inspector.ir.arithmetic.lanes import DTYPES, Bits
from inspector.ir.arithmetic.scalar import SCALAR_NAMESPACE, fold, scalar_source
from inspector.ir.arithmetic.vector import vector_function

__all__ = ["DTYPES", "SCALAR_NAMESPACE", "Bits", "fold", "scalar_source", "vector_function"]
