"""What a function does, for PTX and SASS alike. Every feature that needs to know asks here.

statements -> `operations` -> `flow` -> `dominators` -> `loops`
                                                     -> `ssa` -> `values`

Start from `function.function_of`. A `Function` works out each of these when it is first asked for.
"""
