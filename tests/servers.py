"""Real servers on loopback, for tests and benchmarks.

with Server(api_keys="secret", workers=2) as server:
    server.client.get("/models")
"""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).parent.parent
PATIENCE = 300  # seconds; a first start compiles the kernels, perhaps on a busy machine


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return value


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Process:
    """A program with a temporary folder and a log, ended with all its children on leaving."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="rl-"))
        self.port = free_port()
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def family(self):
        """The process and its descendants."""
        with suppress(psutil.NoSuchProcess):
            leader = psutil.Process(self.process.pid)
            return [leader, *leader.children(recursive=True)]
        return []

    def stop(self, how=signal.SIGTERM):
        """Signals the leader alone. Returns the processes that did not end with it."""
        if self.process is None or self.process.poll() is not None:
            return []
        family = self.family()
        self.process.send_signal(how)
        with suppress(AssertionError):
            eventually(lambda: not any(map(is_running, family)), 40)
        survivors = list(filter(is_running, family))
        for survivor in survivors:
            survivor.kill()
        self.process.wait()
        return survivors

    def launch(self, command, **options):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
            )

    def wait_until(self, condition):
        eventually(lambda: self.process.poll() is not None or condition(), PATIENCE)
        assert self.process.poll() is None, f"the process ended:\n{self.log}"


class Server(Process):
    """`ridgeline serve` on a temporary store. Other keywords are settings, in lower case.

    `command` replaces the program, `prefix` goes before it (such as `taskset`), and `env` adds
    variables that are no settings.
    """

    started = set()  # noqa: RUF012  (all that are in use)

    def __init__(
        self, workers=1, command=None, prefix=(), env=None, cwd=ROOT, host="127.0.0.1", **settings
    ):
        super().__init__()
        self.url = f"http://{host}:{self.port}"
        self.settings = {"models_dir": self.folder / "models", **settings}
        self.models_dir = self.settings["models_dir"]
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.env = {"TMPDIR": str(self.temporary), **(env or {})}
        program = command or [sys.executable, "-m", "app", "serve"]
        self.command = [
            *prefix,
            *program,
            "--port",
            self.port,
            "--workers",
            workers,
            "--host",
            host,
        ]
        self.workers = workers
        self.cwd = cwd
        self.client = self.connect()

    def __exit__(self, *_):
        self.started.discard(self)
        self.client.close()
        super().__exit__()

    def connect(self, **options):
        """A new client, with the first full key if there are any."""
        key = str(self.settings.get("api_keys", "")).split(",")[0]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        defaults = {"base_url": self.url, "headers": headers, "timeout": PATIENCE}
        return httpx.Client(trust_env=False, verify=False, **defaults | options)

    def environment(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("RIDGELINE_")}
        settings = {f"RIDGELINE_{name.upper()}": str(it) for name, it in self.settings.items()}
        return inherited | self.env | settings

    def start(self, until="/readyz"):
        """Also starts it again, on the same port and store."""
        self.launch(self.command, env=self.environment(), cwd=self.cwd)
        self.started.add(self)
        self.wait_until(lambda: all(self._answers(until) for _ in range(5 * self.workers - 4)))

    def move_to(self, host):
        """Its next start listens at this address."""
        self.command[-1] = host
        self.url = self.client.base_url = f"http://{host}:{self.port}"

    def kill(self):
        return self.stop(signal.SIGKILL)

    def run(self, *arguments, prefix=()):
        """Another `ridgeline` command, with this server's settings."""
        command = [*prefix, sys.executable, "-m", "app", *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment(), cwd=ROOT, capture_output=True, text=True, timeout=120
        )

    def _answers(self, path):
        with suppress(httpx.TransportError):
            return self.client.get(path, headers={"Connection": "close"}).status_code == 200
        return False


def exchange(server, wire):
    """Sends bytes as they are, and returns the status and the body of the first answer."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE) as connection:
        with suppress(ConnectionError):  # the server may answer and close before it has read all
            connection.sendall(wire)
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            return response.status, response.read()
