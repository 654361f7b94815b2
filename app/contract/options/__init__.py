"""The options of each use case."""

from app.contract.options.parsing import parse_options
from app.contract.options.predicting import PredictOptions, ScoreOptions
from app.contract.options.reading import ReadOptions
from app.contract.options.training import CvOptions, FitOptions, TrainOptions

__all__ = [
    "CvOptions",
    "FitOptions",
    "PredictOptions",
    "ReadOptions",
    "ScoreOptions",
    "TrainOptions",
    "parse_options",
]
