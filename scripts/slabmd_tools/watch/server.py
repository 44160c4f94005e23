"""Serves the page to this machine alone. Bokeh's package holds its scripts, so no network is needed."""

from __future__ import annotations

import logging
import os
import socket
import warnings
from collections.abc import Callable
from typing import Any

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from bokeh.settings import settings
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPHeaders
from tornado.ioloop import IOLoop
from tornado.web import ErrorHandler, OutputTransform

from slabmd_tools.launch import UserError

ADDRESS = "127.0.0.1"
OTHER_HOSTS = r"(?!(127\.0\.0\.1|localhost)$).*"


class NoFraming(OutputTransform):
    """Another site must not put the page in a frame, where it could lure the user into clicking on it."""

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        headers["Content-Security-Policy"] = "frame-ancestors 'none'"
        return status_code, headers, chunk


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        raise UserError(
            f"cannot serve on port {port}: {os.strerror(error.errno or 0)}; choose another --port"
        ) from error
    listener.setblocking(False)
    return listener


def serve(listener: socket.socket, make_page: Callable[[Document], Any]) -> BaseServer:
    # The controls speak over a WebSocket, and the browser tells which site's page opens it. Only our own may.
    # These settings override the environment's, which may have been made for other programs.
    port = listener.getsockname()[1]
    settings.allowed_ws_origin.set_value([f"{ADDRESS}:{port}", f"localhost:{port}"])
    settings.resources.set_value("server")
    logging.getLogger("bokeh").setLevel(logging.ERROR)  # it warns of every page that is closed
    application = BokehTornado(Application(FunctionHandler(make_page)), transforms=[NoFraming])
    # Another site can make its own name stand for this machine, but the browser then sends that name along.
    application.add_handlers(OTHER_HOSTS, [(".*", ErrorHandler, {"status_code": 403})])
    http = HTTPServer(application)
    http.add_sockets([listener])
    server = BaseServer(IOLoop.current(), application, http)
    server.start()
    return server


def shut_down(server: BaseServer) -> None:
    """Frames that are on their way to a page are dropped as the program ends, which is no cause for alarm."""
    server.unlisten()
    logging.disable()
    warnings.filterwarnings("ignore", "coroutine .* was never awaited")
