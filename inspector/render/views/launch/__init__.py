"""Views of a launch: its stub, its parameters and its threads."""
