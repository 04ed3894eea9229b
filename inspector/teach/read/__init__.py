"""Parses chapters. Each document format has its own module."""
