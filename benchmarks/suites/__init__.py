"""One module per suite, each defining `SUITE`."""
