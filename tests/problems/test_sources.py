"""A made-up source is fetched from a folder, and from a loopback server that the test starts."""

import hashlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from reams.base.errors import MachineryError
from reams.problems.published import sources
from reams.problems.published.sources import (
    Unreachable,
    download_size,
    fetch_source,
)

FILES = {"LICENSE": b"free", "data/a & b.json": b"[1]", "data/c.json": b"[2, 3]"}


@pytest.fixture(autouse=True)
def upstream(tmp_path, monkeypatch):
    """The source's folder in a mirror that REAMS_MIRROR names."""
    folder = tmp_path / "mirror" / "owner" / "repo" / "abc"
    pins = {}
    for path, content in FILES.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        pins[path] = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
    manifest = {"format": 1, "repository": "owner/repo", "commit": "abc", "files": pins}
    (tmp_path / "toy.json").write_text(json.dumps(manifest))
    monkeypatch.setattr(sources, "MANIFESTS", tmp_path)
    monkeypatch.setenv("REAMS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REAMS_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return folder


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            running.asked.append(self.path)
            if running.errors:
                self.send_error(running.errors.pop())
            else:
                super().do_GET()

    handler = partial(Handler, directory=tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.asked, running.errors = [], []
        running.url = f"http://127.0.0.1:{running.server_port}"
        monkeypatch.setenv("REAMS_MIRROR", running.url + "/")
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_a_whole_cache_needs_no_mirror(tmp_path, monkeypatch):
    assert download_size("toy") == 13
    fetch_source("toy")
    monkeypatch.setenv("REAMS_MIRROR", str(tmp_path / "gone"))
    assert download_size("toy") == 0
    assert contents(fetch_source("toy")) == FILES


def test_a_mirror_may_be_a_file_url(tmp_path, monkeypatch):
    monkeypatch.setenv("REAMS_MIRROR", (tmp_path / "mirror").as_uri())
    assert contents(fetch_source("toy")) == FILES


def test_github_is_the_default(server, monkeypatch):
    monkeypatch.setattr(sources, "GITHUB", server.url)
    monkeypatch.delenv("REAMS_MIRROR")
    assert contents(fetch_source("toy")) == FILES


def test_runs_at_once_download_each_file_once(server):
    with ThreadPoolExecutor(4) as pool:
        folders = list(pool.map(fetch_source, ["toy"] * 4))
    assert [contents(folder) for folder in folders] == [FILES] * 4
    assert len(server.asked) == len(FILES)


def test_only_a_damaged_file_is_fetched_again(server):
    (fetch_source("toy") / "LICENSE").write_bytes(b"paid")
    server.asked.clear()
    assert contents(fetch_source("toy")) == FILES
    assert server.asked == ["/owner/repo/abc/LICENSE"]


@pytest.mark.parametrize("content", [b"[2, 4]", b"[2, 3] and more", b""])
def test_a_changed_file_is_refused_and_never_cached(upstream, server, content):
    (upstream / "data/c.json").write_bytes(content)
    with pytest.raises(MachineryError, match=r"Checksum mismatch.*data/c\.json"):
        fetch_source("toy")
    assert not (sources.manifest("toy").folder / "data/c.json").exists()


def test_a_busy_server_is_asked_again(server):
    server.errors.append(503)
    assert contents(fetch_source("toy")) == FILES


def test_a_refusal_stops_at_the_first_file_and_hides_the_password(server, monkeypatch):
    server.errors.append(404)
    monkeypatch.setenv("REAMS_MIRROR", server.url.replace("//", "//me:sesame@"))
    with pytest.raises(Unreachable, match=r"404.*REAMS_MIRROR") as raised:
        fetch_source("toy")
    assert len(server.asked) == 1
    assert "sesame" not in str(raised.value)


@pytest.mark.parametrize("listens", [False, True])
def test_a_closed_or_silent_port_is_unreachable(monkeypatch, listens):
    monkeypatch.setattr(sources, "READ_SECONDS", 0.05)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        monkeypatch.setenv("REAMS_MIRROR", f"http://127.0.0.1:{port.getsockname()[1]}")
        with pytest.raises(Unreachable, match="failed or timed out"):
            fetch_source("toy")


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with pytest.raises(MachineryError, match="REAMS_CACHE"):
        fetch_source("toy")
