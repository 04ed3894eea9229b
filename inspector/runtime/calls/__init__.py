"""The functions of the CUDA runtime API. To add one, write it in its topic's file and decorate it with `exports`."""
