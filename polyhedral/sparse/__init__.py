"""Turns loops over the dense notation of sparse arrays into loops over their storage."""
