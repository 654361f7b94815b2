"""Which Ridgeline this is."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version


@cache
def ridgeline_version() -> str:
    """That of the installed package."""
    try:
        return version("ridgeline")
    except PackageNotFoundError:  # a checkout that was never installed
        return "0"
