"""A stand-in for huggingface.co on loopback, which serves the files that a test gives it."""

import contextlib
import hashlib
import http.server
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        *_, revision, name = self.path.split("/")
        content = self.server.files.get(name)
        if content is None:
            return self.send_error(404)
        start = int(self.headers.get("Range", "bytes=0-")[6:].split("-")[0])
        self.send_response(206 if start else 200)
        self.send_header("X-Repo-Commit", revision)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        return content[start:]

    def do_GET(self):
        if content := self.do_HEAD():
            with contextlib.suppress(OSError):
                self.wfile.write(content[: len(content) // 2])
                self.server.halfway()
                self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving_hub():
    """The server has `files` by name, the paths of all `requests`, and `halfway`, which each download calls."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.halfway = {}, [], lambda: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
