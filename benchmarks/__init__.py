"""Speed and memory as ratios to a peer, measured in one run. `make bench` runs them all."""
