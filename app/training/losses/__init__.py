"""Each loss turns problems and penalties into solutions, with the solver that suits the table."""

from app.families import Loss
from app.training.losses.base import Engine
from app.training.losses.logistic import Logistic
from app.training.losses.pinball import Pinball
from app.training.losses.squared import Squared

ENGINES: dict[Loss, Engine] = {"squared": Squared(), "pinball": Pinball(), "logistic": Logistic()}
