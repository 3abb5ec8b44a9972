"""ntfy: the real server, and a stand-in that fails on request and also takes Apprise's json:// posts and heartbeats."""

import json
import subprocess
import threading
import time
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

from tests.rig.programs import ROOT, accepts, eventually, free_port, program


class Ntfy:
    """`stop` and `start` make an outage; `refuse` holds topics that are answered with an error."""

    def __init__(self):
        self.port = free_port()
        self.messages = []
        self.requests = []
        self.refuse = set()
        self.running = False

    def url(self, topic):
        return f"ntfy://127.0.0.1:{self.port}/{topic}"

    def on(self, topic):
        return [message for message in list(self.messages) if message["topic"] == topic]

    def tap(self, message):
        """Do what the phone does when the message's button is tapped."""
        (action,) = message["actions"]
        assert action["url"].startswith(f"http://127.0.0.1:{self.port}/")
        urlopen(action["url"], action["body"].encode(), timeout=30).close()

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.ntfy = self
        self.running = True
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.running = False
        self._server.shutdown()
        self._server.server_close()


class RealNtfy:
    url, tap = Ntfy.url, Ntfy.tap

    def __init__(self, folder, *options):
        own = ROOT / ".tools/ntfy/bin/ntfy"
        self.port, settings = free_port(), folder / "server.yml"
        settings.write_text(f"listen-http: 127.0.0.1:{self.port}\n")
        self._command = [own if own.exists() else program("ntfy"), "serve", "--config", settings, *options]

    def __enter__(self):
        self._process = subprocess.Popen(self._command)
        eventually(lambda: accepts(self.port))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def on(self, topic):
        with urlopen(f"http://127.0.0.1:{self.port}/{topic}/json?poll=1", timeout=30) as answer:
            return [json.loads(line) for line in answer]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        ntfy = self.server.ntfy
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        message = {"topic": self.path.strip("/"), "priority": self.headers.get("X-Priority", "default")}
        message |= json.loads(body) if self.headers.get_content_type() == "application/json" else {"message": body}
        message["actions"] = json.loads(str(make_header(decode_header(self.headers.get("X-Actions", "[]")))))
        refused = message["topic"] in ntfy.refuse
        self.note()
        if not refused:
            ntfy.messages.append(message)
        self.send_response(403 if refused else 200)
        self.end_headers()

    def do_GET(self):
        ntfy = self.server.ntfy
        self.note()
        self.send_response(200)
        self.end_headers()
        topic, _, rest = self.path.strip("/").partition("/")
        if rest.startswith("json"):
            sent = 0 if "since=all" in rest else len(ntfy.on(topic))
            self.wfile.write(b'{"event":"open"}\n')
            while ntfy.running:
                for message in ntfy.on(topic)[sent:]:
                    self.wfile.write(json.dumps({"event": "message", **message}).encode() + b"\n")
                    sent += 1
                time.sleep(0.02)

    def note(self):
        self.server.ntfy.requests.append((self.command, self.path, self.headers.get("Authorization")))

    def log_message(self, *_):
        pass
