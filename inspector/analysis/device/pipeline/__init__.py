"""Whether the copies of a kernel's main loop overlap its arithmetic, read from the SASS."""
