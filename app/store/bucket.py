"""The files of the models in an S3 bucket."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.runtime.s3 import S3_ERRORS, Location, cause_of, list_objects, s3_client
from app.store.faults import store_down
from app.store.files import SUFFIX, ids_among


@contextmanager
def _bucket_faults() -> Iterator[None]:
    try:
        yield
    except S3_ERRORS as error:
        if cause_of(error) == "NoSuchKey":
            raise FileNotFoundError from error
        raise store_down("bucket of the models", cause_of(error)) from error


class Bucket:
    """`Files` under `s3://bucket/prefix`."""

    def __init__(self, url: str) -> None:
        location = Location.of(url)
        self._bucket, self._prefix = location.bucket, location.prefix
        with _bucket_faults():
            self._client = s3_client()

    def write(self, model_id: str, content: bytes) -> None:
        with _bucket_faults():
            self._client.put_object(Bucket=self._bucket, Key=self._key(model_id), Body=content)

    def read(self, model_id: str) -> bytes | None:
        with suppress(FileNotFoundError), _bucket_faults():
            answer = self._client.get_object(Bucket=self._bucket, Key=self._key(model_id))
            return bytes(answer["Body"].read())
        return None

    def exists(self, model_id: str) -> bool:
        return model_id in ids_among(self._names(start=model_id))

    def remove(self, model_id: str) -> None:
        with suppress(FileNotFoundError), _bucket_faults():
            self._client.delete_object(Bucket=self._bucket, Key=self._key(model_id))

    def ids(self) -> set[str]:
        return ids_among(self._names(start=""))

    def check(self) -> None:
        with _bucket_faults():
            self._client.head_bucket(Bucket=self._bucket)

    def _key(self, model_id: str) -> str:
        return f"{self._prefix}{model_id}{SUFFIX}"

    def _names(self, start: str) -> list[str]:
        with _bucket_faults():
            keys = list_objects(self._bucket, self._prefix + start, nested=False)
        return [key.removeprefix(self._prefix) for key in keys]
