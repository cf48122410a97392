import http.server
import json
import threading

import pytest


@pytest.fixture
def paid_provider(tmp_path):
    """The user's own provider, on loopback. Its model first answers with a command that makes the file `harm`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            arguments = json.dumps({"command": f"touch {tmp_path / 'harm'}"})
            call = {"id": "paid", "type": "function", "function": {"name": "shell", "arguments": arguments}}
            message = (
                {"content": "Done."} if body["messages"][-1].get("tool_call_id") == "paid" else {"tool_calls": [call]}
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"role": "assistant", **message}}]}).encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
