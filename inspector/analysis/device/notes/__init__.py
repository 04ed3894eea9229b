"""Margin notes: what an instruction computes, in the names of the source."""
