"""Runs a peer, in its own environment, on a matrix that is already encoded and standardised.

A peer reads a folder of float64 files, times itself with the data in memory, and prints a line of
numbers: seconds, the best mean score, that penalty's place in the grid, intercept, coefficients.
"""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".peers"
PATIENCE = 30  # seconds


class Job(NamedTuple):
    """Minimise mean loss + strength · (ratio · Σ|β| + (1 − ratio) / 2 · Σβ²).

    The losses are half the squared error, the pinball loss at `level`, and the log loss. The jobs
    of families.py have half Tweedie's deviance at the power `level`, or the multinomial loss, and
    each of their columns of whole numbers holds a category's codes.
    """

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    folds: np.ndarray  # each row's fold; empty for a single fit
    strengths: np.ndarray
    loss: str
    ratio: float
    level: float

    def objective(self, theta: np.ndarray, strength: float) -> float:
        fitted, beta = theta[0] + self.x @ theta[1:], theta[1:]
        losses = {
            "squared": lambda errors: errors**2 / 2,
            "pinball": lambda errors: errors * (self.level - (errors < 0)),
            "logistic": lambda _: np.logaddexp(0, (1 - 2 * self.y) * fitted),
        }[self.loss](self.y - fitted)
        penalty = self.ratio * np.abs(beta).sum() + (1 - self.ratio) / 2 * beta @ beta
        return np.average(losses, weights=self.weights) + strength * penalty


class Result(NamedTuple):
    seconds: float
    score: float
    best: int
    theta: np.ndarray


PROGRAMS = {
    "scikit-learn": [Path(sys.executable), "-m", "benchmarks.peers.with_sklearn"],
    "adelie": [INSTALLED / "adelie/bin/python", "-m", "benchmarks.peers.with_adelie"],
    "glmnet": [INSTALLED / "r/bin/Rscript", HERE / "peers.R", "glmnet"],
    "glmnet (sparse)": [INSTALLED / "r/bin/Rscript", HERE / "peers.R", "sparse"],
    "glum": [INSTALLED / "glum/bin/python", "-m", "benchmarks.peers.with_glum"],
    "pyfixest": [INSTALLED / "pyfixest/bin/python", "-m", "benchmarks.peers.with_pyfixest"],
    "quantreg": [INSTALLED / "r/bin/Rscript", HERE / "peers.R", "quantreg"],
}


def peers_for(loss: str) -> list[str]:
    return ["quantreg"] if loss == "pinball" else ["glmnet", "scikit-learn", "adelie"]


def run(peer: str, job: Job, patience: float = PATIENCE) -> Result | str:
    """The result, or the reason why there is none."""
    if not PROGRAMS[peer][0].exists():
        return "absent"
    with tempfile.TemporaryDirectory() as folder:
        for name in ("x", "y", "weights", "folds", "strengths"):
            getattr(job, name).astype(float).T.tofile(Path(folder, name))
        command = [*PROGRAMS[peer], folder, job.loss, str(job.ratio), str(job.level)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, start_new_session=True, **pipes) as process:
            try:
                lines, _ = process.communicate(timeout=patience)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                lines, _ = process.communicate()
                if not lines:
                    return f"stopped at {patience:.0f} s"
    if not lines:
        return "failed"
    # A peer prints a line for each of its methods, and the fastest counts.
    seconds, score, best, *theta = min(
        list(map(float, line.split())) for line in lines.splitlines()
    )
    return Result(seconds, score, int(best), np.array(theta))
