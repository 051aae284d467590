"""Runs `maskloom serve` on a free loopback port, for the tests and measurements here."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROGRAM = os.environ.get("MASKLOOM", str(Path(__file__).parents[4] / "target/debug/maskloom"))
CHAT = "/v1/chat/completions"


@dataclass
class Server:
    process: "subprocess.Popen[bytes]"
    port: int
    log: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def send(self, path: str, body: Any = None, **headers: str) -> HTTPConnection:
        """Sends bytes as they are, nothing as a GET, and anything else as JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"content_type": "application/json", **headers}
        connection = HTTPConnection("127.0.0.1", self.port, timeout=600)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if data is None else "POST", path, data, named)
        return connection

    def call(self, path: str, body: Any = None, **headers: str) -> tuple[int, Any]:
        connection = self.send(path, body, **headers)
        try:
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()

    def queued(self) -> int:
        return int(self.call("/health")[1]["queued"])


def events(response: HTTPResponse) -> Iterator[str]:
    """The data of each server-sent event."""
    return (line[6:].decode().strip() for line in response if line.startswith(b"data: "))


def wait_until(condition: Callable[[], Any], seconds: float = 60) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.05)
    return result


@contextmanager
def serve(config: str | None = None, model: str = MODEL) -> Iterator[Server]:
    """Serves a TOML `config`, or else `model` alone."""
    with tempfile.TemporaryDirectory() as folder:
        log, path = Path(folder, "log"), Path(folder, "serve.toml")
        path.write_text(config or "")
        source = ["--config", str(path)] if config else ["--model", model]
        with log.open("wb") as output:
            process = subprocess.Popen([PROGRAM, "serve", "--port", "0", *source], stderr=output)

        def port() -> int | None:
            if process.poll() is not None:
                raise RuntimeError(log.read_text())
            found = re.search(r"listening on http://127.0.0.1:(\d+)\n", log.read_text())
            return int(found[1]) if found else None

        try:
            yield Server(process, wait_until(port, 600), log)
        finally:
            process.kill()
            process.wait()
