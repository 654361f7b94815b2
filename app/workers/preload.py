"""What workers find imported. It only imports: a fork must not copy running threads."""

from app.runtime.heap import settle_heap

settle_heap()
