"""Which side each line, function and variable of a source goes to, and what became of it."""
