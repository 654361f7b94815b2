"""PostgreSQL, an S3 server and Dask, each on loopback alone."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import pytest

from tests.servers import ROOT, Process


def program(name, *places):
    """A program's path. Without it the test is skipped, which fails a CI run."""
    search = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools/bin"), *map(str, places)])
    return shutil.which(name, path=search) or pytest.skip(f"{name} is not installed")


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


class Postgres(Process):
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(program("initdb", *debian)).resolve().parent
        super().__init__()
        self._options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self._options["user"] = "nobody"
        initdb = [self._programs / "initdb", "data", "-U", "test", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync"], check=True, capture_output=True, **self._options)

    def start(self):
        place = ["-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        self.launch([self._programs / "postgres", *place, "-c", "fsync=off"], **self._options)
        self.wait_until(lambda: self._execute("SELECT 1"))

    def stop(self, how=signal.SIGINT):  # a fast shutdown, which waits for no client
        return super().stop(how)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid4().hex}"
        assert self._execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://test@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        import psycopg

        with (
            suppress(psycopg.OperationalError),
            psycopg.connect(self._url("postgres"), autocommit=True) as connection,
        ):
            return bool(connection.execute(statement))
        return False


class S3(Process):
    """rclone's server. Give `env` to each process that is to use it."""

    def __init__(self):
        self._rclone = program("rclone")
        super().__init__()
        (self.folder / "data").mkdir()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def start(self):
        serve = [self._rclone, "serve", "s3", self.folder / "data", "--config", os.devnull]
        place = ["--addr", f"127.0.0.1:{self.port}", "--auth-key", "test,test-secret"]
        self.launch([*serve, *place, "--dir-cache-time", "500us"])  # at 0 it spins
        self.wait_until(lambda: listens(self.port))

    def new_bucket(self):
        """The `s3://` URL of an empty bucket."""
        url = f"s3://test-{uuid4().hex}"
        self.path(url).mkdir()
        return url

    def path(self, url):
        """Where a bucket or an object lies on disk: what is written there is served."""
        return self.folder / "data" / url.removeprefix("s3://")


class _DaskPart(Process):
    def __init__(self, arguments, env, has_ridgeline=True):
        super().__init__()
        self._arguments = arguments
        self._env = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(self.folder)} | env
        if not has_ridgeline:  # its name is taken by an empty module
            (self.folder / "app.py").touch()
            self._env["PYTHONPATH"] = str(self.folder)

    def start(self):
        kind, *rest = self._arguments(self.port)
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *rest, *local]
        self.launch(command, env=self._env, cwd=self.folder)
        self.wait_until(lambda: "Registered to" in self.log or "Scheduler at" in self.log)


class Dask:
    """A scheduler at `address`, and `workers`: one process each, so `stop(SIGKILL)` kills one."""

    def __init__(self, workers=2, threads=1, env=None, has_ridgeline=True):
        self._count, self._threads, self._env = workers, threads, env or {}
        self._scheduler = _DaskPart(
            lambda port: ["scheduler", "--port", port], self._env, has_ridgeline
        )
        self.address = f"tcp://127.0.0.1:{self._scheduler.port}"
        self.workers = []

    def __enter__(self):
        self._scheduler.__enter__()
        try:
            for _ in range(self._count):
                self.add_worker()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for part in self.parts:
            part.__exit__()

    @property
    def parts(self):
        return [*self.workers, self._scheduler]

    def add_worker(self, has_ridgeline=True):
        arguments = ["worker", self.address, "--no-nanny", "--nthreads", self._threads]
        worker = _DaskPart(
            lambda port: [*arguments, "--worker-port", port], self._env, has_ridgeline
        )
        self.workers.append(worker.__enter__())
