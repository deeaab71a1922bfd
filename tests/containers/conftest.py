import pytest

from reproduce.containers.base import obtain_base
from reproduce.containers.engine import open_engine


@pytest.fixture
def engine():
    with open_engine() as connected:
        yield connected


@pytest.fixture
def base(engine):
    return obtain_base(engine, None)


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
