"""The `ridgeline` command. Imports come late, so that the workers' can begin first."""

import argparse
import os
import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from app.workers.fork_server import start_origin, when_parent_dies


def main() -> None:
    arguments = vars(_parser().parse_args())
    command = arguments.pop("command")
    if arguments.get("workers") == 1:
        start_origin()
    from app.settings import SetupError

    try:
        command(**arguments)
    except SetupError as error:
        sys.exit(f"ridgeline: {error}")


def serve(host: str, port: int, workers: int) -> None:
    import uvicorn

    from app.runtime.logs import configure_logs
    from app.runtime.temporary import Scratch
    from app.settings import read_settings
    from app.store.store import open_store

    # What would stop each worker with a traceback stops us here, with one sentence.
    settings = read_settings()
    open_store(settings.models_dir, settings.database_url).close()
    Scratch(settings)
    configure_logs(settings.log_level)
    uvicorn.run(
        "app.cli:application",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        ws="none",
        log_config=None,
        access_log=False,  # ours has no paths in it, and is cheaper
        server_header=False,
        timeout_keep_alive=75,  # longer than proxies keep a connection, so that they close first
        timeout_graceful_shutdown=settings.shutdown_seconds,
        timeout_worker_healthcheck=60,  # a worker that is only busy must not be killed
    )


def application() -> Any:
    """Runs in each serving process."""
    start_origin()
    when_parent_dies(lambda: os.kill(os.getpid(), signal.SIGTERM))
    from app.main import app

    return app


def back_up(folder: Path) -> None:
    _copy(folder, outwards=True)


def take_in(folder: Path) -> None:
    if not folder.is_dir():
        sys.exit(f"ridgeline: {folder} is not a folder.")
    _copy(folder, outwards=False)


def _copy(folder: Path, outwards: bool) -> None:
    from app.errors import UnavailableError
    from app.settings import read_settings
    from app.store.store import open_store
    from app.store.transfer import copy_store

    settings = read_settings()
    with (
        closing(open_store(settings.models_dir, settings.database_url)) as ours,
        closing(open_store(str(folder))) as theirs,
    ):
        try:
            done = copy_store(ours, theirs) if outwards else copy_store(theirs, ours)
        except UnavailableError as error:
            sys.exit(f"ridgeline: {error} Running this command again finishes the copy.")
    print(f"Copied {done.models} models and {done.aliases} aliases.")
    sys.exit("\n".join(done.faults) or None)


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
    for name, command, meaning in (
        ("backup", back_up, "copy the store's models, aliases and ended jobs to a folder"),
        ("import", take_in, "copy a local store, or a backup, into the store"),
    ):
        copying = commands.add_parser(name, help=meaning, description=meaning)
        copying.set_defaults(command=command)
        copying.add_argument("folder", type=Path)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)
