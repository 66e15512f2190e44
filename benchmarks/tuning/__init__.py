"""What tuning gains, and how good its search and its model are."""
