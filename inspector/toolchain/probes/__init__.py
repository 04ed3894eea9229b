"""Extra compiles of a source, made on request, for type layouts and host assembly."""
