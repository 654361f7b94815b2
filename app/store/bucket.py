"""The files of the models in an S3 bucket. Endpoint and keys come from the usual AWS settings."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import get_session

from app.store.faults import store_down
from app.store.files import SUFFIX, ids_among

# By default botocore tries five times and waits a minute each time; a client wants its 503 sooner.
_CONFIG = Config(
    connect_timeout=2,
    read_timeout=10,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=32,
    request_checksum_calculation="when_required",  # a file carries its own
    response_checksum_validation="when_required",
)


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["Error"]["Code"] == "NoSuchKey":
            raise FileNotFoundError from error
        raise store_down("bucket of the models") from error


class Bucket:
    def __init__(self, url: str) -> None:
        self._bucket, _, prefix = url.removeprefix("s3://").strip("/").partition("/")
        self._prefix = prefix and f"{prefix}/"
        with _faults():
            self._client = get_session().create_client("s3", config=_CONFIG)

    def write(self, model_id: str, content: bytes) -> None:
        with _faults():
            self._client.put_object(Bucket=self._bucket, Key=self._key(model_id), Body=content)

    def read(self, model_id: str) -> bytes | None:
        with suppress(FileNotFoundError), _faults():
            answer = self._client.get_object(Bucket=self._bucket, Key=self._key(model_id))
            return bytes(answer["Body"].read())
        return None

    def exists(self, model_id: str) -> bool:
        return model_id in ids_among(self._names(model_id))

    def remove(self, model_id: str) -> None:
        with suppress(FileNotFoundError), _faults():
            self._client.delete_object(Bucket=self._bucket, Key=self._key(model_id))

    def ids(self) -> set[str]:
        return ids_among(self._names(""))

    def check(self) -> None:
        with _faults():
            self._client.head_bucket(Bucket=self._bucket)

    def _key(self, model_id: str) -> str:
        return f"{self._prefix}{model_id}{SUFFIX}"

    def _names(self, start: str) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=self._prefix + start, Delimiter="/"
        )
        with _faults():
            files = [file for page in pages for file in page.get("Contents", [])]
        return [file["Key"].removeprefix(self._prefix) for file in files]
