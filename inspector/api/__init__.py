"""The one layer that chains the stages."""
