"""Request -> Capture. The only layer that starts programs."""
