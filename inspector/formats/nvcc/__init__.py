"""nvcc's command line: the table of its options, and the one parser of its flags."""
