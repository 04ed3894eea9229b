"""The host's half: where its pointers lead, what it asks of the GPU, and how it lays out types."""
