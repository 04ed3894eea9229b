"""Runs the pipeline's stages in order, for the commands, the markers and the Python interface."""
