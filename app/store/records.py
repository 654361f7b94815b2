"""The shapes of what the store keeps beside the models, and the rules for their names."""

import re
from typing import Literal, NamedTuple, TypedDict

from app.contract.documents import DataRecord, Params, RowCounts, SplitMetrics
from app.contract.families import ModelName, Scoring
from app.errors import RidgelineError

ID = re.compile(r"[0-9a-f]{32}")
ALIAS = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")  # every id has this form too

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Entry(NamedTuple):
    """A model's row in the catalogue."""

    id: str
    stored_at: int  # microseconds since 1970, which order the list
    name: str | None
    model: str
    summary: str  # a ModelSummary as JSON, without its aliases
    search_text: str


class HeldOut(TypedDict):
    """A model's score on rows that it was not fitted to."""

    scoring: Scoring
    score: float | None
    on: Literal["test", "cv"]


class ModelSummary(TypedDict):
    id: str
    name: str | None
    model: ModelName
    created_at: str
    target: str
    params: Params
    rows: RowCounts
    metrics: SplitMetrics
    held_out: HeldOut | None
    data: DataRecord | None
    aliases: list[str]


class ModelPage(TypedDict):
    models: list[ModelSummary]
    next_cursor: str | None


class Alias(TypedDict):
    alias: str
    model_id: str


class AliasMove(TypedDict):
    model_id: str
    since: str | None  # null if it was set before histories were kept


class AliasWithHistory(Alias):
    history: list[AliasMove]


class Job(NamedTuple):
    """The state of a fit whose client does not wait for it."""

    id: str
    status: JobStatus
    progress: float = 0.0
    model_id: str | None = None
    error: RidgelineError | None = None
