"""Capture -> Inspection."""
