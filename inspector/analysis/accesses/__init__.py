"""What each access to global and shared memory costs, why, and what would lower the cost.

Costs come from simulating the SASS, because ptxas merges and splits the PTX's accesses. The PTX answers where there is
no SASS, or where the SASS computes an address with an instruction that is not modelled.
"""
