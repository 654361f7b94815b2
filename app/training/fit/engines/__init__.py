"""Each loss turns problems and penalties into solutions, with the solver that suits the table."""

from app.contract.families import Loss
from app.training.fit.engines.base import Engine
from app.training.fit.engines.logistic import Logistic
from app.training.fit.engines.pinball import Pinball
from app.training.fit.engines.squared import Squared

ENGINES: dict[Loss, Engine] = {"squared": Squared(), "pinball": Pinball(), "logistic": Logistic()}
