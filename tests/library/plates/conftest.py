import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from similis_cli.plates import app


@pytest.fixture
def plates():
    """Run `similis plates ...` and return its output. A `SimilisError` is raised as it is."""

    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture
def folder(plates, tmp_path):
    """Four numeric plates."""
    plates("generate", "-o", tmp_path / "plates", "--count", 4, "--task", "numeric")
    return tmp_path / "plates"


@pytest.fixture
def endpoint(monkeypatch):
    """A chat endpoint on loopback. `answer(body)` gives a reply, or a status and a whole body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append({"path": self.path, "key": self.headers["Authorization"], **body})
            answer = server.answer(body)
            if isinstance(answer, str):
                message = {"role": "assistant", "content": answer}
                answer = 200, {"choices": [{"message": message, "finish_reason": "stop"}]}
            content = json.dumps(answer[1]).encode()
            self.send_response(answer[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.answer = [], lambda body: "42"
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
