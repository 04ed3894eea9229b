"""The intermediate representation that PTX, SASS and host code are lifted to.

A `Function` is a list of `Operation`s, one for each instruction. It computes the rest on first use:

    operations -> flow -> dominators -> loops, ssa
    operation  -> semantics: an optional effect (`effects`), and assignments of expressions (`expr`)
"""
