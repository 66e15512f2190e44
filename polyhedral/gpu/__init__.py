"""What of a region runs on a device, how it is cut among work-items, and what has to be copied."""
