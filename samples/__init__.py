"""Small CUDA files, one lesson each."""
