"""Lifts host code from gcc's GIMPLE."""
