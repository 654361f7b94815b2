"""What an operator can set, each as an environment variable `RIDGELINE_…`."""

import os
from typing import Annotated, Any, Literal, Self

from distributed.system import memory_limit
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

PREFIX = "RIDGELINE_"
SERVING_PROCESSES = "WEB_CONCURRENCY"  # uvicorn's variable, which `--workers` sets too

_WORKERS_SHARE = 3 / 4  # of the memory; the rest is slack, since limits are checked now and then
_RESTING_BYTES = 512 << 20  # of a serving process with its idle workers


class SetupError(Exception):
    """The service cannot start as it is set up. The message says what to change."""


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    items = [item.strip() for item in value.split(",") if item.strip()]
    if not items:
        raise ValueError("the list has no entry; unset it if that is meant")
    return items


def _origin(value: str) -> str:
    origin = value.lower().removesuffix("/")
    scheme, _, host = origin.partition("://")
    if origin != "*" and not (scheme and host and "/" not in host):
        raise ValueError("an origin is a scheme and a host, such as https://app.example.com")
    return origin


def _host(value: str) -> str:
    if "/" in value or value.count(":") == 1:
        raise ValueError("a host is a bare name, such as models.example.com, without a port")
    return value.lower().strip("[]")


def _place(value: str) -> str:
    if "://" in value and not value.startswith("s3://"):
        raise ValueError("it must be a folder or s3://bucket/prefix")
    return value


def _memory_for_one_worker() -> int:
    return int(memory_limit() * _WORKERS_SHARE)


def _memory_for_all_workers() -> int:
    memory = memory_limit() / int(os.environ.get(SERVING_PROCESSES, 1))
    return int(max(memory - _RESTING_BYTES, memory / 4) * _WORKERS_SHARE)


Commas = BeforeValidator(_split)
Place = Annotated[str, AfterValidator(_place)]


class Settings(BaseSettings):
    """docs/deployment.md says what each means."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    models_dir: Place = "./models"
    database_url: str | None = Field(None, repr=False)
    data_root: Place | None = None
    scheduler: str | None = None

    api_keys: Annotated[list[str], NoDecode, Commas] = Field([], repr=False)
    predict_keys: Annotated[list[str], NoDecode, Commas] = Field([], repr=False)
    open: bool = False
    allowed_hosts: Annotated[list[Annotated[str, AfterValidator(_host)]], NoDecode, Commas] = []
    cors_origins: Annotated[list[Annotated[str, AfterValidator(_origin)]], NoDecode, Commas] = []

    max_body_bytes: PositiveInt = 1 << 30
    fit_workers: PositiveInt = 2
    helper_workers: PositiveInt = 2
    max_queued_fits: int = Field(32, ge=0)
    max_fit_seconds: PositiveFloat = 3600
    max_helper_seconds: PositiveFloat = 300
    max_worker_bytes: PositiveInt = Field(default_factory=_memory_for_one_worker)
    all_workers_bytes: PositiveInt = Field(default_factory=_memory_for_all_workers)
    client_timeout_seconds: PositiveFloat = 60
    model_cache_bytes: PositiveInt = 256 << 20
    keep_jobs_seconds: PositiveFloat = 24 * 3600
    job_lease_seconds: float = Field(15, ge=2)
    shutdown_seconds: int = Field(10, ge=0)
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(str.lower)] = "info"

    @model_validator(mode="after")
    def _bucket_needs_database(self) -> Self:
        if self.models_dir.startswith("s3://") and not self.database_url:
            raise ValueError(f"{PREFIX}MODELS_DIR is a bucket, so set {PREFIX}DATABASE_URL too")
        return self


def read_settings() -> Settings:
    """The settings in the environment. A bad one is a `SetupError` that names it."""
    try:
        return Settings()
    except ValidationError as error:
        # Values are left out of the message: they may be keys or passwords.
        faults = [
            "".join(f"{PREFIX}{str(name).upper()}: " for name in fault["loc"][:1])
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()
        ]
        raise SetupError("; ".join(faults) + ".") from None
