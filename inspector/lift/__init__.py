"""Translates PTX and SASS into `ir`. This is the only layer that knows what an opcode means."""
