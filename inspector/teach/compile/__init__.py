"""Giving a listing to the compiler, and putting the result in the reader's terms."""
