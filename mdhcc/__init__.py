"""A source-to-source compiler that gives plain C loops the speed of a vendor library."""

__version__ = "0.1.0"
