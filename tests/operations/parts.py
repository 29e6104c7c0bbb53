"""Real local parts for the job to talk to, and a plant that has something to say."""

import email
import email.policy
import json
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
from aiosmtpd.controller import Controller

from inspector.history import schema
from inspector.history.database import open_history
from tests.plant import START, simulate
from tests.servers import free_port

PATIENCE_SECONDS = 120


@dataclass
class Web:
    """Each path is a channel of its own. It answers with `answers[path]`: a status, or a function of the request."""

    port: int = 0
    answers: dict = field(default_factory=dict)
    taken: dict = field(default_factory=lambda: defaultdict(list))
    asked: list = field(default_factory=list)
    closing: threading.Event = field(default_factory=threading.Event)

    def channel(self, path):
        return f"json://127.0.0.1:{self.port}/{path}"

    def address(self, path):
        return f"http://127.0.0.1:{self.port}/{path}"

    def titles(self, path):
        return [message["title"].removeprefix("[Inspector] ") for message in self.taken[path]]

    def steps(self, path):
        """What each title says before its colon, such as "Alert 1 resolved"."""
        return [title.partition(":")[0] for title in self.titles(path)]

    def text(self, path):
        return "\n\n".join(message["message"] for message in self.taken[path])

    def attached(self, path):
        return [file["filename"] for message in self.taken[path] for file in message["attachments"]]

    def trickle(self, request):
        """Never ends its answer, and is never silent for long enough to trip a socket's timeout."""
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not self.closing.wait(0.2):
            request.wfile.write(b".")


@contextmanager
def web_server(tls=None):
    web = Web()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            path, length = self.path.strip("/").partition("?")[0], int(self.headers["Content-Length"] or 0)
            if len(body := self.rfile.read(length)) < length:
                return
            self.message = json.loads(body or "null")
            web.asked.append(path)
            # The caller may have been killed, or have given up.
            with suppress(ConnectionError):
                status = web.answers.get(path, 200)
                if (status := status(self) if callable(status) else status) is None:
                    return
                if status == 200:
                    web.taken[path].append(self.message)
                self.send_response(status)
                self.send_header("Location", web.address("elsewhere"))
                self.end_headers()
                # Slack's word for success.
                self.wfile.write(b"ok")

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        web.port = server.server_port
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield web
        finally:
            web.closing.set()
            server.shutdown()


@dataclass
class Mail:
    port: int
    taken: list = field(default_factory=list)
    refuses_attachments: bool = False

    @property
    def channel(self):
        return f"mailto://127.0.0.1:{self.port}?from=inspector@example.com&to=quality@example.com"

    @property
    def attached(self):
        return {part.get_filename(): part for message in self.taken for part in message.iter_attachments()}

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        if self.refuses_attachments and any(message.iter_attachments()):
            return "552 Too large"
        self.taken.append(message)
        return "250 OK"


@contextmanager
def mail_server():
    mail = Mail(free_port())
    controller = Controller(mail, hostname="127.0.0.1", port=mail.port, server_hostname="localhost", ready_timeout=60)
    controller.start()
    try:
        yield mail
    finally:
        controller.stop()


def night(number):
    """When the job runs after that many production days."""
    return START + pd.Timedelta(days=number, minutes=30)


def troubled(days=12, bad=range(2), line="L1", well=()):
    """`line` misses most of its defects on the `bad` days."""
    parts = [
        simulate(1, [name], 60, 0.3, 0.4 if name == line and day in bad else 1, start=night(day).floor("h"), seed=day)
        for name in (line, *well)
        for day in range(days)
    ]
    return pd.concat(parts, ignore_index=True)


def alarming(plant, channels, rows=None, **settings):
    """By default L1 is under its target from the first day, and never recovers."""
    rows = troubled(6, range(6)) if rows is None else rows
    return plant.load(rows, alerts={"recall_target": 0.9, "channels": channels}, **settings)


def stored(plant, name):
    with open_history(plant.config) as history, history.reading() as connection:
        table = schema.metadata.tables[name]
        order = list(table.primary_key) or list(table.c)
        return [dict(row) for row in connection.execute(table.select().order_by(*order)).mappings()]


@contextmanager
def started(plant, *arguments, before=()):
    """The real command in a process of its own, with all that it prints in `stdout`."""
    command = [*before, sys.executable, "-m", "inspector", *map(str, arguments), "--config", str(plant.config_path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process):
    output = process.communicate(timeout=PATIENCE_SECONDS)[0]
    assert "Traceback" not in output, output
    return process.returncode, output


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
