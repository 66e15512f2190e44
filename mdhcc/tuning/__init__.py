"""The search for a region's fastest schedule, and the records of what it found."""
