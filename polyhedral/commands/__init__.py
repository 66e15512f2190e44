"""Scheduling commands: what they mean, whether they are legal, and the loop bounds that they lead to."""
