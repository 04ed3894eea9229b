"""Two Inspections -> Comparison."""
