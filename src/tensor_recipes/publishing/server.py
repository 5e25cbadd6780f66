"""`tensor-recipes serve`: the built site, on this machine only."""

import contextlib
import errno
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tensor_recipes.errors import InputError
from tensor_recipes.publishing.site import build


class _QuietHandler(SimpleHTTPRequestHandler):
    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The reader left the page while it loaded.
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


def open_server(folder: Path, port: int) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_QuietHandler, directory=folder))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
        raise InputError(
            f"Port {port} {cause}. Choose another: `tensor-recipes serve --port N`, "
            "or `make serve PORT=N`."
        ) from error


def serve(port: int, english_only: bool = False) -> bool:
    # The port is taken first, so that nobody waits for a build only to learn that it is busy.
    with (
        tempfile.TemporaryDirectory(prefix="tensor-recipes-") as folder,
        open_server(Path(folder), port) as server,
    ):
        if not build(Path(folder), english_only):
            return False
        print(f"Read the book at http://localhost:{server.server_port}/ (Ctrl-C stops it)")
        try:
            server.serve_forever()
        except KeyboardInterrupt:
            return True
    return True
