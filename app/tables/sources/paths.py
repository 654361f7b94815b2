"""What the path of a source's file says: whether it is data, and the columns that it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from app.tables.formats.buffers import DAMAGE, damaged
from app.tables.names import tidy
from app.tables.roots import File

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_in_hidden_folder(file: File, pattern: str) -> bool:
    """Whether a wildcard led into a folder such as Spark's `_temporary` or `.ipynb_checkpoints`."""
    named = pattern.split("/")
    return any(
        folder.startswith((".", "_")) and "=" not in folder and folder not in named
        for folder in file.name.split("/")[:-1]
    )


def partition_values(file: File) -> dict[str, str | None]:
    """The columns that are in folder names such as `region=south`, as Hive and Spark write them."""
    values = {}
    for folder in file.name.split("/")[:-1]:
        name, is_partition, value = folder.partition("=")
        if is_partition and (name := tidy(unquote(name))):
            values[name] = None if value == _HIVE_NULL else unquote(value)
    return values


@contextmanager
def reading_file(file: File) -> Iterator[None]:
    """Turns complaints about a damaged file into ours, without saying where the root is."""
    try:
        yield
    except DAMAGE as error:
        raise damaged("a table", str(error).replace(file.location, file.name)) from None
