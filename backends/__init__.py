"""Schedules to loop IR, and loop IR to C text."""
