"""Runs the simulator on what is known of a launch without running the program."""
