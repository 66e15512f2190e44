"""The report as one HTML page, which needs no other file and no script."""

from mdhcc.page.document import page

__all__ = ["page"]
