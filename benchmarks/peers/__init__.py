"""Libraries that do the same jobs as the workloads."""
