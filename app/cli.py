"""The `ridgeline` command. Imports come late, so that the fork server's can begin first."""

import argparse
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from app.workers.fork_server import FORK_SERVER

_KEEP_ALIVE_SECONDS = 75  # longer than proxies keep a connection, so that they close first
_HEALTH_CHECK_SECONDS = 60  # a serving process that is only busy must not be killed


class _StoreAddress(NamedTuple):
    models_dir: str
    database_url: str | None = None


def main() -> None:
    """Runs the command that the arguments name."""
    arguments = vars(_parser().parse_args())
    command = arguments.pop("command")
    if arguments.get("workers") == 1:
        FORK_SERVER.start()
    from app.settings import SetupError

    try:
        command(**arguments)
    except SetupError as error:
        sys.exit(f"ridgeline: {error}")


def serve(host: str, port: int, workers: int, root_path: str) -> None:
    """Serves the API until a signal stops it."""
    import uvicorn

    from app.runtime.logs import configure_logs
    from app.runtime.temporary import TemporarySpace
    from app.settings import SERVING_PROCESSES, read_settings
    from app.store.opening import open_store

    os.environ[SERVING_PROCESSES] = str(workers)
    # What would stop each serving process with a traceback stops us here, with one sentence.
    settings = read_settings()
    open_store(settings.models_dir, settings.database_url).close()
    TemporarySpace(settings)
    configure_logs(settings.log_level)
    uvicorn.run(
        "app.cli:application",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        root_path=root_path,
        http="app.api.transport.connections:GuardedConnection",
        ws="none",
        log_config=None,
        access_log=False,  # ours has no paths in it, and is cheaper
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.shutdown_seconds,
        timeout_worker_healthcheck=_HEALTH_CHECK_SECONDS,
    )


def application() -> Any:
    """Runs in each serving process."""
    FORK_SERVER.start()
    _stop_with_the_supervisor()
    from app.main import app

    return app


def back_up(folder: Path) -> None:
    """Copies the store to a folder. A backup's aliases follow the store's."""
    _copy(_own_store(), _StoreAddress(str(folder)), move_aliases=True)


def import_folder(folder: Path, move_aliases: bool) -> None:
    """Copies a backup, or a local store, into the store."""
    _copy(_StoreAddress(str(folder)), _own_store(), move_aliases)


def _own_store() -> _StoreAddress:
    from app.settings import read_settings

    settings = read_settings()
    return _StoreAddress(settings.models_dir, settings.database_url)


def _copy(source: _StoreAddress, target: _StoreAddress, move_aliases: bool) -> None:
    import logging

    from app.errors import UnavailableError
    from app.store.opening import open_store, reading_store
    from app.store.transfer import copy_store

    logging.disable()  # each fault is told below, in a sentence
    with reading_store(*source) as read, closing(open_store(*target)) as written:
        try:
            done = copy_store(read, written, move_aliases=move_aliases)
        except UnavailableError as error:
            cause = f" ({error.__cause__})" if error.__cause__ else ""
            sys.exit(f"ridgeline: {error}{cause} Running this command again finishes the copy.")
    print(f"Copied {done.models} models and {done.aliases} aliases.")
    for sentence in (*done.notes, *done.faults):
        print(sentence, file=sys.stderr)
    if done.faults:
        sys.exit(1)


def _stop_with_the_supervisor() -> None:
    """Of several serving processes, each ends when uvicorn's supervisor does, even by `kill -9`."""
    supervisor = multiprocessing.parent_process()
    if supervisor is None:
        return

    def watch() -> None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, name="supervisor watch", daemon=True).start()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ridgeline",
        description="A REST service for linear models. Settings are RIDGELINE_… variables.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serving = commands.add_parser("serve", help="serve the API")
    serving.set_defaults(command=serve)
    serving.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    serving.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    serving.add_argument("--workers", type=_count, default=1, help="serving processes; default: 1")
    serving.add_argument(
        "--root-path", type=_prefix, default="", help="the prefix that a proxy removes, such as /ml"
    )

    meaning = "copy the store's models, aliases and ended jobs to a folder"
    backing_up = commands.add_parser("backup", help=meaning, description=meaning)
    backing_up.set_defaults(command=back_up)
    backing_up.add_argument("folder", type=Path)

    meaning = "copy a local store, or a backup, into the store"
    importing = commands.add_parser("import", help=meaning, description=meaning)
    importing.set_defaults(command=import_folder)
    importing.add_argument("folder", type=Path)
    importing.add_argument(
        "--move-aliases", action="store_true", help="also move the aliases that exist already"
    )
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def _prefix(text: str) -> str:
    if not text.isascii() or "://" in text:
        raise argparse.ArgumentTypeError("must be a path in ASCII, such as /ml")
    return f"/{text.strip('/')}".removesuffix("/")
