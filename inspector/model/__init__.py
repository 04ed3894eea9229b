"""Frozen records that every other layer passes around."""
