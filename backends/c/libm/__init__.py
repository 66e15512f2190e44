"""The functions of libm, on vectors."""
