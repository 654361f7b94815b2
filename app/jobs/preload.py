"""What workers find imported. It only imports: a fork must not copy running threads."""

import gc

import app.jobs.child
import app.jobs.tasks
import app.training.train  # noqa: F401

gc.freeze()  # so that collections in a worker neither visit nor copy the shared pages
