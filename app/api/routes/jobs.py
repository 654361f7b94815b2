"""`/jobs/{id}`: the state of a fit that was sent with `Prefer: respond-async`."""

from fastapi import APIRouter
from typing_extensions import TypedDict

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


def job_document(job: Job) -> JobDocument:
    """A job as its client sees it."""
    return {
        "id": job.id,
        "status": job.status,
        "progress": job.progress,
        "model_id": job.model_id,
        "error": problem(job.error) if job.error else None,
    }


@router.get("/jobs/{id}")
async def get_job(id: str, service: TheService) -> JobDocument:
    """A job's state. `error` is what the request would have answered without `Prefer`."""
    return job_document(await service.jobs.get(id))


@router.delete("/jobs/{id}")
async def cancel_job(id: str, service: TheService) -> JobDocument:
    """Cancels a job. One that has ended is a 409."""
    return job_document(await service.jobs.cancel(id))
