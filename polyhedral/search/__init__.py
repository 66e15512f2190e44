"""The schedules that the tuner may try for a region on the CPU, and what its models know of them."""
