"""Launches: their sites, their stubs, and whether the runtime accepts them."""
