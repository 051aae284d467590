"""Runs waves of 64 clients, some rude, and reports each outcome and the server's memory (Linux).

python measure_load.py [--waves 3]
"""

import argparse
import json
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
from cases import ENDLESS, PERSON, json_schema
from serving import CHAT, MODEL, Server, events, serve, wait_until

CLIENTS = 64
# Fewer places than clients, so that the queue's refusal is exercised too.
CONFIG = f'max_queue = 40\nfallback = "{MODEL}"\n[[models]]\nsource = "{MODEL}"'
BAD_BODIES = [b"{", b'{"messages": 1}', b" " * 2_000_000, b'{"messages": [], "n": 0}']


def client(server: Server, number: int) -> str:
    """Raises unless it gets a whole valid answer or a clear refusal."""
    role = ["whole", "whole", "whole", "stream", "stream", "leave", "leave", "bad"][number % 8]
    body = {
        "messages": [{"role": "user", "content": f"Invent person number {number}."}],
        "response_format": json_schema(ENDLESS if role == "leave" else PERSON),
        "max_tokens": 4000 if role == "leave" else 24,
        "stream": role == "stream" or (role == "leave" and number % 2 == 0),
    }
    connection = server.send(CHAT, BAD_BODIES[number // 8 % 4] if role == "bad" else body)
    if role == "leave":
        time.sleep(number % 5)
        connection.close()
        return "disconnected"
    response = connection.getresponse()
    if response.status != 200:
        assert response.status in ((400, 413, 422) if role == "bad" else (429,))
        assert json.load(response)["error"]["message"]
        return f"refused with {response.status}"
    if role == "stream":
        *chunks, last = events(response)
        assert last == "[DONE]"
        text = "".join(json.loads(c)["choices"][0]["delta"].get("content", "") for c in chunks)
    else:
        text = json.load(response)["choices"][0]["message"]["content"]
    jsonschema.validate(json.loads(text), PERSON)
    return "answered"


def megabytes(server: Server, field: str) -> int:
    """A figure of the idle server's memory."""
    wait_until(lambda: server.queued() == 0)
    time.sleep(1)
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) // 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--waves", type=int, default=3)
    waves = parser.parse_args().waves
    with serve(CONFIG) as server, ThreadPoolExecutor(CLIENTS) as pool:
        client(server, 0)
        before = after = megabytes(server, "VmRSS")
        print(f"before: {before} MB")
        for wave in range(waves):
            numbers = range(wave * CLIENTS, (wave + 1) * CLIENTS)
            outcomes = Counter(pool.map(lambda number: client(server, number), numbers))
            after = megabytes(server, "VmRSS")
            print(f"wave {wave + 1}: {after} MB, {dict(sorted(outcomes.items()))}", flush=True)
        print(f"peak: {megabytes(server, 'VmHWM')} MB")
    # Thread stacks, allocator arenas and the last sequence stay; a leak would near the peak.
    return 0 if after <= before * 1.2 else 1


if __name__ == "__main__":
    sys.exit(main())
