"""The Node `openai` package against the server, and `maskloom generate` on the same model."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from cases import ASK, LONG, PERSON, Person
from serving import MODEL, PROGRAM, Server


def generate(
    schema: object, *arguments: str, **environment: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PROGRAM, "generate", "--schema", "-", "--model", MODEL, *arguments],
        input=json.dumps(schema),
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )


def test_the_node_package(server: Server) -> None:
    environment = {**os.environ, "OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "-"}
    folder = Path(__file__).parent
    subprocess.run(["node", "--test", "node.test.mjs"], cwd=folder, env=environment, check=True)


def test_generate_extracts_a_person_and_then_works_offline() -> None:
    for offline in ["0", "1"]:
        result = generate(PERSON, ASK, HF_HUB_OFFLINE=offline)
        assert "Ada" in Person.model_validate_json(result.stdout).name
        assert "closed early" not in result.stderr


def test_generate_closes_the_document_within_the_limit_and_says_so() -> None:
    result = generate(LONG, "--max-tokens", "14", "Tell me a very long story about a dragon.")
    assert json.loads(result.stdout)["end"] is True
    assert result.returncode == 0 and "closed early to fit in --max-tokens 14" in result.stderr


def test_generate_says_what_stops_it(tmp_path: Path) -> None:
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    for result, message in [
        (generate(PERSON, "--max-tokens", "2", ASK), "no document fits in --max-tokens 2"),
        (generate({"type": "text"}, ASK, **offline), "#/type"),
        (generate(PERSON, ASK, **offline), "not in the cache"),
    ]:
        assert (result.returncode, result.stdout) == (1, "") and message in result.stderr


def test_a_broken_download_leaves_nothing_in_the_cache(tmp_path: Path) -> None:
    tokens = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            tokens.append(self.headers["Authorization"])
            listing = {"sha": "abc", "siblings": [{"rfilename": "model.safetensors"}]}
            body = json.dumps(listing).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body) if "/api/" in self.path else 10**6))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever).start()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        result = generate(
            PERSON, ASK, HF_ENDPOINT=endpoint, HF_HUB_CACHE=str(tmp_path), HF_TOKEN="t"
        )
        hub.shutdown()
    assert result.returncode == 1 and "model.safetensors" in result.stderr
    assert tokens == ["Bearer t"] * 2
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
