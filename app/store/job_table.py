"""The states of jobs, kept where every serving process and replica can answer for them."""

from collections.abc import Collection, Iterable
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Row, delete, extract, func, insert, select, update

from app import errors
from app.errors import ConflictError, NotFoundError, RidgelineError, UnavailableError
from app.store.database import Database
from app.store.records import ID, Job
from app.store.schema import jobs

_NOW = extract("epoch", func.now())  # one clock for all replicas
_OPEN = jobs.c.status.in_(["queued", "running"])
_ENDED = jobs.c.status.in_(["succeeded", "failed", "cancelled"])


def _interrupted() -> UnavailableError:
    detail = "The server that ran this job stopped before the job ended. Send it again."
    return UnavailableError("job_interrupted", detail)


class JobTable:
    """A job that has ended never changes: the first end to be written stands."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, job_id: str, owner: str) -> None:
        """Notes a new job. `owner` names the serving process that runs it."""
        values = {"id": job_id, "owner": owner, "status": "queued", "progress": 0.0}
        with self._database.transaction() as connection:
            connection.execute(insert(jobs).values(updated_at=_NOW, **values))

    def get(self, job_id: str) -> Job:
        """A job's state, or a `NotFoundError`."""
        query = select(jobs).where(jobs.c.id == job_id)
        with self._database.transaction() as connection:
            row = connection.execute(query).first() if ID.fullmatch(job_id) else None
        if row is None:
            detail = f"There is no job {job_id[:100]!r}. A job is forgotten a while after it ends."
            raise NotFoundError("job_not_found", detail)
        return _job(row)

    def recent(self, limit: int) -> list[Job]:
        """The unfinished jobs, and then those that ended last."""
        query = select(jobs).order_by(_OPEN.desc(), jobs.c.updated_at.desc(), jobs.c.id)
        with self._database.transaction() as connection:
            return list(map(_job, connection.execute(query.limit(limit))))

    def renew(self, states: Iterable[Job]) -> list[str]:
        """Notes that these jobs are alive, and returns those that were ended elsewhere."""
        with self._database.transaction() as connection:
            return [
                job.id
                for job in states
                if not _update_if_open(connection, job.id, status=job.status, progress=job.progress)
            ]

    def succeed(self, connection: Connection, job_id: str, model_id: str) -> bool:
        """True again on a second try, for a first one whose commit was never confirmed."""
        _update_if_open(connection, job_id, status="succeeded", progress=1.0, model_id=model_id)
        return bool(
            connection.scalar(select(jobs.c.model_id).where(jobs.c.id == job_id)) == model_id
        )

    def fail(self, job_id: str, error: RidgelineError) -> None:
        """Ends a job with an error."""
        self._fail(jobs.c.id == job_id, error)

    def cancel(self, job_id: str) -> Job:
        """Ends a job as cancelled. One that has ended is a `ConflictError`."""
        self.get(job_id)
        with self._database.transaction() as connection:
            cancelled = _update_if_open(connection, job_id, status="cancelled")
        job = self.get(job_id)
        if not cancelled:
            raise ConflictError("job_ended", f"The job has ended already: it is {job.status!r}.")
        return job

    def fail_owned_by(self, owners: Collection[str]) -> None:
        """Fails the unfinished jobs of serving processes that have stopped."""
        self._fail(jobs.c.owner.in_(owners), _interrupted())

    def fail_silent(self, seconds: float) -> None:
        """Fails the unfinished jobs that nobody has renewed for so long."""
        self._fail(jobs.c.updated_at < _NOW - seconds, _interrupted())

    def forget_ended(self, seconds: float) -> None:
        """Removes the jobs that ended so long ago."""
        with self._database.transaction() as connection:
            connection.execute(delete(jobs).where(_ENDED, jobs.c.updated_at < _NOW - seconds))

    def copy_ended(self, target: JobTable) -> None:
        """Adds the ended jobs to another store's."""
        with self._database.transaction() as connection:
            rows = [row._asdict() for row in connection.execute(select(jobs).where(_ENDED))]
        if rows:
            with target._database.transaction() as connection:
                connection.execute(target._database.insert_new(jobs), rows)

    def _fail(self, which: ColumnElement[bool], error: RidgelineError) -> None:
        text = orjson.dumps({"kind": type(error).__name__, "arguments": error.args}).decode()
        failed = update(jobs).values(status="failed", error=text, updated_at=_NOW)
        with self._database.transaction() as connection:
            connection.execute(failed.where(_OPEN, which))


def _update_if_open(connection: Connection, job_id: str, **values: Any) -> bool:
    change = update(jobs).where(jobs.c.id == job_id, _OPEN).values(updated_at=_NOW, **values)
    return connection.execute(change).rowcount > 0


def _job(row: Row[Any]) -> Job:
    return Job(row.id, row.status, row.progress, row.model_id, _read_error(row.error))


def _read_error(text: str | None) -> RidgelineError | None:
    if text is None:
        return None
    stored = orjson.loads(text)
    kind: type[RidgelineError] = getattr(errors, stored["kind"], RidgelineError)
    return kind(*stored["arguments"])
