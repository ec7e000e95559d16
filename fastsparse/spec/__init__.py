"""What to encode and how: the words that flags, TOML and Python share. Nothing here needs numpy."""

from .sections import Section
from .spec import Spec

__all__ = ["Section", "Spec"]

# Users' pickles name the two classes by this module.
Section.__module__ = Spec.__module__ = __name__
