"""The requests that the API explorer offers. The tests send each of them."""

from typing import Any

from pydantic import BaseModel

from app.contract.options import CvOptions, FitOptions, PredictOptions, ReadOptions, ScoreOptions

_HOUSES = {
    "rooms": [2, 3, 3, 4, 4, 5, 5, 6],
    "town": ["Lynn", "Lynn", "Salem", "Lynn", "Salem", "Lynn", "Salem", "Salem"],
    "price": [204, 251, 283, 297, 334, 352, 378, 431],
}
_NEW = [{"rooms": 4, "town": "Salem"}]
_AN_ALIAS = "Fit the first example of /fit, then give its id here or make the alias production."

EXAMPLES: dict[type[BaseModel], dict[str, dict[str, Any]]] = {
    FitOptions: {
        "columns": {"value": {"data": _HOUSES, "target": "price", "model": "ols"}},
        "matrix": {"value": {"X": [[1], [2], [3], [4]], "y": [3, 5, 7, 9], "alpha": 0.1}},
    },
    CvOptions: {
        "compare": {"value": {"data": _HOUSES, "target": "price", "folds": 4}},
        "lasso": {"value": {"data": _HOUSES, "target": "price", "model": "lasso"}},
    },
    PredictOptions: {
        "records": {"description": _AN_ALIAS, "value": {"model_id": "production", "data": _NEW}},
    },
    ReadOptions: {"columns": {"value": {"data": _HOUSES}}},
    ScoreOptions: {"columns": {"value": {"data": _HOUSES}}},
}
