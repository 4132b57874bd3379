"""A fake of Lambda's Runtime API, which hands over each chunk of a response as it arrives."""

import json
import queue
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PATIENCE = 120


@dataclass
class Post:
    path: str
    headers: dict
    trailers: dict = field(default_factory=dict)
    _chunks: queue.Queue = field(default_factory=queue.Queue)

    def next_chunk(self):
        """None at the end."""
        return self._chunks.get(timeout=_PATIENCE)

    def prelude(self):
        text, delimiter, rest = self.next_chunk().partition(bytes(8))
        assert (delimiter, rest) == (bytes(8), b"")
        return json.loads(text)

    def rest(self):
        return b"".join(iter(self.next_chunk, None))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        assert self.path == "/2018-06-01/runtime/invocation/next"
        event, headers, seconds = self.server.invocations.get()
        deadline = int((time.time() + seconds) * 1000)
        self._answer(200, json.dumps(event), headers | {"Lambda-Runtime-Deadline-Ms": deadline})

    def do_POST(self):
        post = Post(self.path.removeprefix("/2018-06-01/runtime/"), dict(self.headers))
        hanging_up = self.server.hang_up.is_set()
        self.server.posts.put(post)
        if "Content-Length" in self.headers:
            post._chunks.put(self.rfile.read(int(self.headers["Content-Length"])))
        elif hanging_up:
            self.close_connection = True
            return
        else:
            while size := int(self.rfile.readline(), 16):
                post._chunks.put(self.rfile.read(size + 2)[:-2])
            while line := self.rfile.readline().decode().strip():
                name, _, value = line.partition(": ")
                post.trailers[name] = value
        post._chunks.put(None)
        self._answer(202, "{}", {})

    def _answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class RuntimeApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.invocations = queue.Queue()
        self.posts = queue.Queue()
        self.hang_up = threading.Event()

    def invoke(self, event, seconds=_PATIENCE):
        """Gives the request id and what the runtime posts in return."""
        request_id = str(uuid.uuid4())
        headers = {
            "Lambda-Runtime-Aws-Request-Id": request_id,
            "Lambda-Runtime-Invocation-Id": f"attempt-of-{request_id}",
            "Lambda-Runtime-Trace-Id": f"Root={request_id}",
        }
        self.invocations.put((event, headers, seconds))
        return request_id, self.next_post()

    def next_post(self):
        return self.posts.get(timeout=_PATIENCE)


@contextmanager
def runtime_api():
    with RuntimeApi() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
