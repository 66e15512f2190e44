"""The loop IR printed as C: what every C-like target shares, and the vectors and functions of a CPU."""
