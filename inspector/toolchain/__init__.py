"""Runs the CUDA toolkit and captures its output. No other layer starts programs."""
