"""A model's plots and exports."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.api.answers import Reference, TheService, helper_answer, json_answer
from app.api.openapi import BINARY
from app.report.exports import EXPORTS, ExportFormat
from app.report.plots import PictureFormat, Plot, PlotKind, plot_numbers
from app.workers import tasks

router = APIRouter(tags=["plots and exports"])

PICTURE_TYPES: dict[PictureFormat, str] = {"svg": "image/svg+xml", "png": "image/png"}
INERT = {  # these files hold users' text, and a browser may open one as a document
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}

_OF_EFFECT = "Of the `effect` plot: a feature, or a pair as `a:b` or by giving this twice."
Columns = Annotated[tuple[str, ...], Query(description=_OF_EFFECT)]
Output = Annotated[
    str | None, Query(description="Of several classes or quantiles, the one to show.")
]


def answers_with(*media_types: str) -> dict[str, Any]:
    """For a route that answers with a file of one of these types."""
    content = {media_type: {"schema": BINARY} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


@router.get("/models/{id}/plots/{kind}.json", response_model=Plot)
async def get_plot_numbers(
    id: Reference,
    kind: PlotKind,
    request: Request,
    service: TheService,
    column: Columns = (),
    output: Output = None,
) -> Response:
    """The numbers that a plot is drawn from."""
    model = await service.model(id)
    if model.is_large:
        return await helper_answer(request, tasks.plot, model.id, kind, column, output, None)
    return json_answer(plot_numbers(model.showing(output), kind, column))


@router.get("/models/{id}/plots/{kind}.{format}", **answers_with(*PICTURE_TYPES.values()))
async def get_plot(
    id: Reference,
    kind: PlotKind,
    format: PictureFormat,
    request: Request,
    service: TheService,
    column: Columns = (),
    output: Output = None,
) -> Response:
    """A plot as a picture. Only cross-validated models have `cv` and `path`."""
    model = await service.model(id)
    answer = partial(helper_answer, request, media_type=PICTURE_TYPES[format], headers=INERT)
    if model.is_large:
        return await answer(tasks.plot, model.id, kind, column, output, format)
    return await answer(tasks.draw, plot_numbers(model.showing(output), kind, column), format)


@router.get("/models/{id}/export", **answers_with(*(it.media_type for it in EXPORTS.values())))
async def export(
    id: Reference,
    format: ExportFormat,
    request: Request,
    service: TheService,
    output: Output = None,
) -> Response:
    """The model as a scikit-learn pipeline, an SQL expression, an ONNX graph or a table."""
    model, kind = await service.model(id), EXPORTS[format]
    saved_as = {"Content-Disposition": f'attachment; filename="{model.id}.{kind.extension}"'}
    return await helper_answer(
        request,
        tasks.export,
        model.id,
        format,
        output,
        media_type=kind.media_type,
        headers=INERT | saved_as,
    )
