"""Every call that differs between operating systems. `posix` says what each does, and `windows` what differs there."""

import sys

if sys.platform == "win32":
    from . import windows as system
else:
    from . import posix as system

__all__ = ["system"]
