import pytest

from reams.sandbox import shared


@pytest.fixture
def borrowed(monkeypatch, sandbox):
    """The library uses the session's sandbox, which has its libraries loaded already."""
    monkeypatch.setattr(shared, "_running", (None, sandbox))
