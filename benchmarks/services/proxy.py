"""A proxy on loopback that spoils some of the calls to a service."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import requests

HANG, DROP = "hang", "drop"
Reply = tuple[int, dict[str, str], bytes]  # the status, the headers and the body
Fault = Callable[[int], Reply | str | None]  # by the call's number. None lets it through.


@dataclass
class Proxy:
    """Its address, and when each call came, with its headers and its body."""

    address: str = ""
    calls: list[tuple[float, dict[str, str], bytes]] = field(default_factory=list)


@contextmanager
def proxy_to(service: str, fault: Fault) -> Iterator[Proxy]:
    """A call that hangs gets no answer for as long as the proxy runs."""
    proxy, counting, ended = Proxy(), threading.Lock(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with counting:
                reply = fault(len(proxy.calls))
                proxy.calls.append((time.monotonic(), dict(self.headers), body))
            if reply == HANG:
                ended.wait()
            if isinstance(reply, str):
                return
            status, headers, content = reply or self._passed_on(body)
            with suppress(OSError):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": str(len(content))}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST  # noqa: N815

        def _passed_on(self, body: bytes) -> Reply:
            headers = {"Content-Type": "application/json"}
            url = service + self.path
            response = requests.request(self.command, url, data=body, headers=headers, timeout=60)
            return response.status_code, headers, response.content

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        proxy.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            ended.set()
            server.shutdown()
