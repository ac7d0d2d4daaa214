"""The ways to read a robots.txt."""

from enum import Enum


class Dialect(Enum):
    """Whose reading of the file to follow."""

    STANDARD = "standard"
    """RFC 9309, plus the forgiveness that real files need."""
    GOOGLE = "google"
    """The verdict and the line of Google's open-source parser."""
    PARAGRAPH = "paragraph"
    """As STANDARD, but a blank line ends a group."""
    FIRST_MATCH = "first-match"
    """As STANDARD, but the first matching rule in the file wins."""
