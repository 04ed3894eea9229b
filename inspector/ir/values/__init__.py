"""Value numbering: one node for each value that a PTX function computes, however it is spelled."""
