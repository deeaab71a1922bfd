"""Download the public data at its pinned commits, verify it by checksum, and cache it."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from filelock import FileLock
from pydantic import BaseModel

from reams.base.errors import InputError, MachineryError, ReamsError
from reams.base.files import DATA, cache_dir, write_atomically
from reams.base.progress import progress

GITHUB = "https://raw.githubusercontent.com"
MANIFESTS = DATA / "sources"

# Short, because a run with no network waits this long before it goes on without the data.
CONNECT_SECONDS = 5
READ_SECONDS = 20
# mathQ is 265 small files, so its time goes on round trips.
CONNECTIONS = 8
# For a server that answers but is busy. One that cannot be reached is not tried again.
RETRIES = 3


class Unreachable(ReamsError):
    """The data is not in the cache, and GitHub or the mirror does not give it."""


class Pin(BaseModel, frozen=True):
    sha256: str
    size: int

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


class Source(BaseModel, frozen=True):
    """A manifest in data/sources/."""

    format: int
    repository: str
    commit: str
    files: dict[str, Pin]
    """By path in the repository, which is also the path in the cache."""

    @property
    def folder(self) -> Path:
        return cache_dir() / "data" / self.repository / self.commit


def manifest(name: str) -> Source:
    return Source.model_validate_json((MANIFESTS / f"{name}.json").read_bytes())


def download_size(name: str) -> int:
    """The bytes that `fetch_source` would download now."""
    source = manifest(name)
    return sum(source.files[path].size for path in _missing(source))


def fetch_source(name: str) -> Path:
    """The folder that holds every file of a source, such as `mathq`, each just verified."""
    source = manifest(name)
    # A whole cache needs no lock, and so may be read-only.
    if _missing(source):
        try:
            source.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(source.folder.with_suffix(".lock")):
                _download(name, source)
        except OSError as error:
            raise MachineryError(
                f"Cannot write {name} to the cache in {cache_dir()}: {error.strerror}. "
                "Make room there, or set REAMS_CACHE to a folder that you can write to."
            ) from error
    return source.folder


def _missing(source: Source) -> list[str]:
    """A file that was damaged in the cache counts as missing, and is fetched again."""
    folder = source.folder

    def is_cached(path: str) -> bool:
        try:
            return source.files[path].matches((folder / path).read_bytes())
        except OSError:
            return False

    return [path for path in source.files if not is_cached(path)]


def _download(name: str, source: Source) -> None:
    mirror = os.environ.get("REAMS_MIRROR", "").strip()
    origin = mirror or GITHUB
    read = _read_url if urlsplit(origin).scheme in ("http", "https") else _read_folder
    shown = _without_password(origin)

    def fetch(path: str) -> None:
        pin, address = source.files[path], f"{source.repository}/{source.commit}/{path}"
        try:
            content = read(origin, address)
        except OSError as error:
            fix = (
                "Check REAMS_MIRROR: it names"
                if mirror
                else "Check the network, or set REAMS_MIRROR to"
            )
            raise Unreachable(
                f"Cannot get {name} from {shown}: {error.strerror or error} ({address}). "
                f"{fix} a folder or URL laid out OWNER/REPO/COMMIT/PATH."
            ) from error
        if not pin.matches(content):
            raise MachineryError(
                f"Checksum mismatch for {address} from {shown}: its SHA-256 should be "
                f"{pin.sha256}. It was not used. Get a clean copy, and check that no proxy, "
                "sign-in page or conversion of line endings changes it on the way."
            )
        write_atomically(source.folder / path, content)

    # Another run may have fetched the files while this one waited for the lock.
    if missing := _missing(source):
        # One file goes alone, so that a dead network costs one time-out.
        fetch(missing[0])
        with (
            progress(f"Fetching {name}", len(missing)) as advance,
            ThreadPoolExecutor(CONNECTIONS) as pool,
        ):
            advance(1)
            for _ in pool.map(fetch, missing[1:]):
                advance(1)


def _read_folder(origin: str, address: str) -> bytes:
    if origin.startswith("file:"):
        origin = url2pathname(urlsplit(origin).path)
    elif "://" in origin:
        raise InputError("REAMS_MIRROR must be a folder, or an http, https or file URL.")
    return (Path(origin).expanduser() / address).read_bytes()


def _read_url(origin: str, address: str) -> bytes:
    import requests
    from requests.adapters import HTTPAdapter
    from urllib3.util import Retry

    url = f"{origin.rstrip('/')}/{quote(address)}"
    retry = Retry(
        status=RETRIES,
        connect=0,
        read=0,
        other=0,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=0.5,
        respect_retry_after_header=False,
        raise_on_status=False,
    )
    try:
        with requests.Session() as session:
            session.mount(url, HTTPAdapter(max_retries=retry))
            reply = session.get(url, timeout=(CONNECT_SECONDS, READ_SECONDS))
    except requests.exceptions.SSLError as error:
        raise OSError("its certificate is not trusted (see REQUESTS_CA_BUNDLE)") from error
    except requests.RequestException as error:
        raise OSError("the connection failed or timed out") from error
    if not reply.ok:
        raise OSError(f"the server answered {reply.status_code} {reply.reason}")
    return reply.content


def _without_password(origin: str) -> str:
    """Messages are copied into reports and bug reports."""
    credentials, at, _ = urlsplit(origin).netloc.rpartition("@")
    return origin.replace(credentials + at, "", 1)
