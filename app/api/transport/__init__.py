"""From a client's bytes to an upload: connections, bodies and forms, each within its limits."""
