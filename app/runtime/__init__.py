"""What a process needs in order to be run and watched: logs, Prometheus metrics, the heap."""
