"""Parsers: bytes or text in, records out."""
