"""What each access of a kernel costs, from the requests of a few of its warps.

The SASS is followed where there is any, since it is what runs. The PTX stands in where there is none, and for a line
whose SASS computes its address in a way that the evaluator does not know.
"""
