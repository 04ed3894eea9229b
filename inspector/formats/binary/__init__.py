"""ELF files, cubins, fatbins and archives."""
