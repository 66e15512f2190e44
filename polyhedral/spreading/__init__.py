"""A region across ranks or devices: the host steers, and each step runs a piece whose loops are cut into shares."""
