"""What the threads of a launch do: which pass its guards, where warps split, what is printed, what is overrun."""
