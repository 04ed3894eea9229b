"""The loops of the compiled code, in the terms of the source: which `for` each is, how far unrolled, doing what."""
