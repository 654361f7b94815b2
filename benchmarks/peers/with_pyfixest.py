"""pyfixest, with errors clustered by the first category. Its coefficients end in those errors."""

import numpy as np
import pandas as pd
import pyfixest

from benchmarks.peers.inside import Answer, read_job, report

job = read_job()
frame = pd.DataFrame(job.x).add_prefix("x")
categories = list(frame.columns[(frame == frame.round()).all()])
formula = f"y ~ {' + '.join(frame.columns.drop(categories))} | {' + '.join(categories)}"
frame = frame.astype(dict.fromkeys(categories, int)).assign(y=job.y)


def solve() -> Answer:
    model = pyfixest.feols(
        formula,
        frame,
        vcov={"CRV1": categories[0]},
        ssc=pyfixest.ssc(k_fixef="full"),
        fixef_rm="none",
        copy_data=False,
    )
    return 0.0, 0, 0.0, np.append(model.coef(), model.se())


solve()  # so that no run pays for a first call
report(solve)
