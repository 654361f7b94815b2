"""Logistic regression with more terms than rows, each time on a problem the size of the rows."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.solvers.logistic import Curvature, Point, logistic_path
from app.solvers.losses import SmoothLoss
from app.solvers.penalty import Penalty
from app.solvers.quadratic.quadratic import Quadratic
from app.solvers.quadratic.ridge import principal_axes
from app.solvers.quadratic.screening import screened_path


class WideLogistic(NamedTuple):
    loss: SmoothLoss
    columns: Floats  # terms × rows
    y: Floats
    weights: Floats
    intercept: bool
    penalty: Penalty

    def path(
        self, l1s: Floats, l2s: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Bools]:
        """A row of (intercept, coefficients) for each penalty."""
        if l1s.any() or self.penalty.bounded or not l2s.any():
            return self._screened(l1s, l2s, start, tolerance)
        return self._rotated(l2s, start, tolerance)

    def _screened(
        self, l1s: Floats, l2s: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Bools]:
        intercepts: dict[tuple[float, float], float] = {}  # screening sees only the coefficients
        latest = start[0]

        def solve(
            among: Ints, l1s: Floats, l2s: Floats, beta: Floats
        ) -> tuple[Floats, Floats, Bools]:
            nonlocal latest
            few = self._replace(columns=self.columns[among], penalty=self.penalty.select(among))
            first = np.append(intercepts.get((l1s[0], l2s[0]), latest), beta[among])
            thetas, converged = few._direct(l1s, l2s, first, tolerance)
            intercepts.update(zip(zip(l1s, l2s, strict=True), thetas[:, 0], strict=True))
            latest = thetas[-1, 0]
            betas = np.zeros((len(thetas), len(beta)))
            betas[:, among] = thetas[:, 1:]
            return betas, few._residuals(thetas) @ self.columns.T, converged

        descent = self.columns @ self._residuals(start[None])[0]
        betas, converged = screened_path(
            solve, self.penalty, l1s, l2s, start[1:], descent, len(self.y) // 2
        )
        return np.column_stack(
            [[intercepts[pair] for pair in zip(l1s, l2s, strict=True)], betas]
        ), converged

    def _rotated(self, l2s: Floats, start: Floats, tolerance: float) -> tuple[Floats, Bools]:
        """A ridge solution lies in the span of the rows, and rotating leaves its penalty alone."""
        held = self.penalty.factors > 0
        roots = np.sqrt(self.penalty.factors[held])
        plain = (self.penalty.factors == 1).all()
        scaled = self.columns if plain else self.columns[held] / roots[:, None]
        vectors, values = principal_axes(scaled.T, 1e11)
        singular, free = np.sqrt(values), len(held) - len(roots)
        columns = np.vstack([self.columns[~held], (vectors * singular).T])
        endless = np.full(len(columns), np.inf)
        penalty = Penalty(np.repeat([0.0, 1.0], [free, len(values)]), -endless, endless)
        turned = (start[1:][held] * roots) @ scaled @ vectors / singular
        first = np.concatenate([start[:1], start[1:][~held], turned])
        small, converged = self._replace(columns=columns, penalty=penalty)._direct(
            0 * l2s, l2s, first, tolerance
        )
        thetas = np.empty((len(l2s), len(start)))
        thetas[:, np.append(True, ~held)] = small[:, : 1 + free]
        thetas[:, np.append(False, held)] = (
            small[:, 1 + free :] / singular @ vectors.T @ scaled.T / roots
        )
        return thetas, converged

    def _direct(
        self, l1s: Floats, l2s: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Bools]:
        fit = logistic_path(self.penalty, l1s, l2s, start, tolerance)
        try:
            theta, curved, _ = next(fit)
            while True:
                theta, curved, _ = fit.send(
                    self._curvature(theta) if curved else self._point(theta)
                )
        except StopIteration as finished:
            path: tuple[Floats, Bools] = finished.value
        return path

    def _residuals(self, thetas: Floats) -> Floats:
        return (
            -self.loss.gradient(self.y, thetas[:, :1] + thetas[:, 1:] @ self.columns) * self.weights
        )

    def _point(self, theta: Floats) -> Point:
        losses, descents = self.loss.value_and_gradient(self.y, theta[0] + theta[1:] @ self.columns)
        descents *= -self.weights
        return Point(
            theta, float(losses @ self.weights), np.append(descents.sum(), self.columns @ descents)
        )

    def _curvature(self, theta: Floats) -> Curvature:
        weights = self.weights * self.loss.hessian(self.y, theta[0] + theta[1:] @ self.columns)
        mean = self.columns @ (weights / weights.sum()) * self.intercept
        root = self.columns - mean[:, None]
        root *= np.sqrt(weights)
        is_gram = len(root) <= len(self.y) + 1
        quadratic = Quadratic(root @ root.T if is_gram else root, is_gram, self.penalty)
        return Curvature(float(weights.sum()) * self.intercept, mean, quadratic)
