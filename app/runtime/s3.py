"""The S3 client, for models and for sources. Endpoint and keys come from the usual AWS settings.

This module needs the extra `cluster`, so it is imported only where a bucket is named.
"""

from functools import cache
from typing import Any, NamedTuple

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import get_session

S3_ERRORS = (BotoCoreError, ClientError)

# By default botocore tries five times and waits a minute each time; a client wants its 503 sooner.
_CONFIG = Config(
    connect_timeout=2,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=32,
    request_checksum_calculation="when_required",  # a model's file carries its own
    response_checksum_validation="when_required",
)


class Location(NamedTuple):
    """The two parts of `s3://bucket/key`."""

    bucket: str
    key: str

    @classmethod
    def of(cls, url: str) -> Location:
        """Splits a URL."""
        bucket, _, key = url.removeprefix("s3://").partition("/")
        return cls(bucket, key)

    @property
    def prefix(self) -> str:
        """What the keys begin with, if this location is taken as a folder."""
        folder = self.key.strip("/")
        return f"{folder}/" if folder else ""


@cache
def s3_client() -> Any:
    """This process's client, which threads may share."""
    return get_session().create_client("s3", config=_CONFIG)


def list_objects(bucket: str, prefix: str, *, nested: bool) -> dict[str, int]:
    """The size of each object whose key begins with `prefix`; if `nested`, in subfolders too."""
    depth = {} if nested else {"Delimiter": "/"}
    paginator = s3_client().get_paginator("list_objects_v2")
    pages = paginator.paginate(Bucket=bucket, Prefix=prefix, **depth)
    return {entry["Key"]: entry["Size"] for page in pages for entry in page.get("Contents", [])}


def cause_of(error: Exception) -> str:
    """S3's code for an error, or else its class. The message may hold the name of a user's file."""
    if isinstance(error, ClientError):
        return str(error.response.get("Error", {}).get("Code", "ClientError"))
    return type(error).__name__
