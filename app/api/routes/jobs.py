"""`/jobs`: the states of fits that were sent with `Prefer: respond-async`."""

from typing import Annotated, TypedDict

from fastapi import APIRouter, Query

from app.api.answers import TheService
from app.api.problems import Problem, problem
from app.store.records import Job, JobStatus

router = APIRouter(tags=["jobs"])


class JobDocument(TypedDict):
    id: str
    status: JobStatus
    progress: float
    model_id: str | None
    error: Problem | None


class JobList(TypedDict):
    jobs: list[JobDocument]


def job_document(job: Job) -> JobDocument:
    """A job as its client sees it."""
    return {
        "id": job.id,
        "status": job.status,
        "progress": job.progress,
        "model_id": job.model_id,
        "error": problem(job.error) if job.error else None,
    }


@router.get("/jobs")
async def list_jobs(
    service: TheService, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> JobList:
    """The unfinished jobs, and then those that ended last."""
    return {"jobs": list(map(job_document, await service.recent_jobs(limit)))}


@router.get("/jobs/{id}")
async def get_job(id: str, service: TheService) -> JobDocument:
    """A job's state. `error` is what the request would have answered without `Prefer`."""
    return job_document(await service.jobs.get(id))


@router.delete("/jobs/{id}")
async def cancel_job(id: str, service: TheService) -> JobDocument:
    """Cancels a job. One that has ended is a 409."""
    return job_document(await service.jobs.cancel(id))
