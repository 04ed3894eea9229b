"""Further compiles of a source, made only on request: for the layout of its types, and for the host's assembly."""
