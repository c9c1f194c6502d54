"""`cirec serve` in a process of its own, and a plain client for it."""

import contextlib
import http.client
import json
import signal
import subprocess
from urllib.parse import parse_qs, urlencode, urlsplit

from helpers import CIREC


class Server:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        parts = urlsplit(self.address)
        self.host, self.port, self.token = parts.hostname, parts.port, parse_qs(parts.query)["token"][0]

    def ask(self, path, /, body=None, headers=None, **values):
        """The response, with its `content`. A body makes it a POST."""
        with contextlib.closing(http.client.HTTPConnection(self.host, self.port, timeout=120)) as connection:
            address = f"{path}?{urlencode({'token': self.token} | values)}"
            content = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", address, content, headers or {})
            response = connection.getresponse()
            response.content = response.read()
        return response

    def json(self, name, body=None, status=200, **values):
        response = self.ask(f"/api/{name}", body, **values)
        assert response.status == status, response.content
        return json.loads(response.content)

    def rows(self, name, **values):
        return self.json(name, **values)["rows"]

    def ids(self):
        """By the last two parts of each image's path."""
        return {"/".join(row["path"].split("/")[-2:]): row["id"] for row in self.rows("images", limit=5000)}

    def stop(self):
        """By Ctrl-C. Returns the exit status and the rest of the two streams."""
        self.process.send_signal(signal.SIGINT)
        out, err = self.process.communicate(timeout=60)
        return self.process.returncode, out, err


@contextlib.contextmanager
def serving(*options):
    command = [CIREC, "serve", "--port", "0", "--no-browser", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            server = Server(process)
            yield server
            if process.returncode is None:
                status, out, err = server.stop()
                assert (status, out) == (0, "") and "Traceback" not in err and "failed" not in err, err
        finally:
            process.kill()
