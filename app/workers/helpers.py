"""Helpers: the workers for all heavy work but fits, so that no plot waits for a fit.

A helper keeps the models that it has used, and asks for a model's file only when it lacks it. It
writes a large answer to the spool, so that the serving process never holds one.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from app.contract.predictions import Usage
from app.model.model import Model
from app.store.cache import LoadedModel, ModelCache, RecentModels
from app.store.faults import disk_faults
from app.workers.pool import Pool
from app.workers.protocol import Ask
from app.workers.reservation import MAX_BYTES_IN_MEMORY, SPOOL, Reservation

_MODEL_BYTES_IN_A_HELPER = 64 << 20


class FindModel(NamedTuple):
    """A helper's way to the serving process."""

    ask: Ask

    def __call__(self, reference: str) -> Model:
        """The model that an id or an alias stands for."""
        return _find_model(self.ask, reference)

    def new_file(self) -> Path:
        """A path in the spool, for an answer that is too large to be held."""
        path: Path = self.ask(_FileForAnswer())
        return path


class Answer(NamedTuple):
    """What goes back to the client."""

    body: bytes | Path
    headers: Mapping[str, str] = {}
    usage: Usage | None = None  # of predictions


Task = Callable[..., Answer]  # a module's own function, whose first argument is a `FindModel`


class _WhichModel(NamedTuple):
    reference: str


class _ModelFile(NamedTuple):
    model_id: str


class _FileForAnswer(NamedTuple):
    pass


class Helpers:
    """The serving process's side."""

    def __init__(self, pool: Pool, models: ModelCache) -> None:
        self.pool = pool
        self._models = models

    async def run(self, room: Reservation, task: Task, *arguments: Any) -> Answer:
        """Has a helper run `task(find_model, *arguments)`."""
        room.take_place(self.pool)
        answerer = partial(self._answer_question, room)
        answer: Answer = await self.pool.run(_run_task, task, arguments, answerer=answerer)
        return answer

    async def _answer_question(self, room: Reservation, question: object) -> str | bytes | Path:
        if isinstance(question, _WhichModel):
            return (await self._models.get(question.reference)).model.id
        if isinstance(question, _ModelFile):
            return (await self._models.get(question.model_id)).file
        return await room.new_file()


# The helper's side.

_recent_models = RecentModels(_MODEL_BYTES_IN_A_HELPER)


def _run_task(ask: Ask, task: Task, arguments: tuple[Any, ...]) -> Answer:
    find_model = FindModel(ask)
    answer = task(find_model, *arguments)
    if isinstance(answer.body, Path) or len(answer.body) <= MAX_BYTES_IN_MEMORY:
        return answer
    path = find_model.new_file()
    with disk_faults(SPOOL):
        path.write_bytes(answer.body)
    return answer._replace(body=path)


def _find_model(ask: Ask, reference: str) -> Model:
    model_id = ask(_WhichModel(reference))  # each time: it may have been deleted, or an alias moved
    loaded = _recent_models.get(model_id)
    if loaded is None:
        loaded = LoadedModel.of(model_id, ask(_ModelFile(model_id)))._replace(file=b"")
        _recent_models.add(loaded)
    return loaded.model
