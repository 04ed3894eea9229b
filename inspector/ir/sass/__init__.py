"""SASS instructions as operations."""
