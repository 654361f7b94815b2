"""What workers find imported. It only imports: a fork must not copy running threads."""

import app.jobs.child
import app.jobs.tasks
import app.training.train  # noqa: F401
from app.runtime.heap import settle_heap

settle_heap()
