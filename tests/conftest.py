import functools
import json
import os
import shlex
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@functools.cache
def why_no_docker():
    import docker

    try:
        with closing(docker.from_env(timeout=10)) as client:
            client.ping()
    except docker.errors.DockerException:
        return "needs a Docker engine, and none answers"
    return None


@functools.cache
def why_no_public_data():
    from reams.problems.published.sources import Unreachable, fetch_source

    try:
        for name in ("mathq", "svamp", "gsm8k"):
            fetch_source(name)
    except Unreachable:
        return "needs the public data, from GitHub or REAMS_MIRROR"
    return None


def why_no_llama_cpp():
    from benchmarks.llama_cpp import find_server

    return None if find_server() else "needs llama-server, on PATH or named in LLAMA_SERVER"


NEEDS = {"docker": why_no_docker, "public_data": why_no_public_data, "llama_cpp": why_no_llama_cpp}


def pytest_runtest_setup(item):
    for mark, why_not in NEEDS.items():
        if item.get_closest_marker(mark) and (reason := why_not()):
            if os.environ.get("CI"):
                pytest.fail(f"{reason}; nothing is skipped in CI", pytrace=False)
            pytest.skip(reason)


def pytest_generate_tests(metafunc):
    """A test that takes `device` runs on the CPU, and also on a GPU if there is one."""
    if "device" in metafunc.fixturenames:
        import torch

        metafunc.parametrize("device", ["cpu"] + ["cuda"] * torch.cuda.is_available())


@pytest.fixture(scope="session")
def sandbox():
    from reams.sandbox import Limits, local_sandbox

    with local_sandbox(Limits()) as running:
        yield running


@pytest.fixture(scope="session")
def judge():
    from reams.judge import Judge

    return Judge()


class ScriptedModel:
    """Replies with `script(request)`, and keeps what it was asked. For unit tests only."""

    def __init__(self, script, name="scripted", chat=True):
        self.script, self.name, self.identity, self.chat = script, name, name, chat
        self.requests = []
        self.closed = 0

    def complete(self, requests):
        from reams import Completion

        # Backwards, since a back end may finish its rows in any order.
        for index, request in reversed(list(enumerate(requests))):
            self.requests.append(request)
            prompt, reply = request.prompt, self.script(request)
            seen = "".join(text for pair in prompt.examples for text in pair) + prompt.request
            text, tokens = prompt.prefill + reply, len(reply.split())
            yield index, Completion(seen, text, 1, tokens, "stop", 0.0, len(prompt.examples))

    def close(self):
        self.closed += 1


@pytest.fixture
def scripted():
    return ScriptedModel


@pytest.fixture
def cli(request, tmp_path, monkeypatch, capsys):
    """Runs a `reams` command line in this process, from an empty folder, and checks its status.

    Local isolation uses the session's worker. A run ends by writing results.json, and only
    `reams report` draws the rest.
    """
    from reams.sandbox import connect
    from reproduce.analysis.grades.graded_run import grade_run
    from reproduce.analysis.results import RESULTS, Results
    from reproduce.cli import reams_app
    from reproduce.host import launch
    from reproduce.store.folder import load_run

    def write_results(folder):
        (folder / RESULTS).write_text(Results(grade_run(load_run(folder))).as_json(), "utf-8")
        return folder / RESULTS

    def shared_worker(limits, options=()):
        return connect(request.getfixturevalue("sandbox").address, limits)

    def run(line, status=0):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ending:
            if not line.startswith("report"):
                patch.setattr("reproduce.report.build.write_report", write_results)
            reams_app()(shlex.split(line), prog_name="reams")
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "local_sandbox", shared_worker)
    return run


@pytest.fixture
def listen():
    """Starts a loopback server that answers with `respond(request) -> (status, body, headers)`.

    The request has `.path`, `.headers` and `.json`. A status of None drops the connection.
    """
    servers = []

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    def start(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.json = json.loads(sent or "null")
                status, body, *headers = respond(self)
                if status is None:
                    return
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                usual = {"Content-Type": "application/json", "Content-Length": str(len(body))}
                for name, value in (usual | dict(*headers)).items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST

            def log_message(self, *_):
                pass

        server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
