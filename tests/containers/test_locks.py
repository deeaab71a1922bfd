import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from locks import environment
from reams.base.errors import InputError
from reams.base.files import KIT
from reproduce.containers import locks
from reproduce.containers.wheels import read_lock

HASH = "ab" * 32
PROJECT = tomllib.loads((KIT / "pyproject.toml").read_text())


def versions(machine, *names):
    pins = [pin for name in names for pin in read_lock(KIT / name, machine).values()]
    return dict(pin.requirement.split("==") for pin in pins)


@pytest.mark.parametrize(
    ("wanted", "names"),
    [
        (PROJECT["project"]["dependencies"], [locks.TORCH["cpu"], locks.RUNNER]),
        (PROJECT["project"]["dependencies"], [locks.TORCH["cuda"], locks.RUNNER]),
        (PROJECT["project"]["dependencies"], [locks.TORCH["cuda12"], locks.RUNNER]),
        (PROJECT["dependency-groups"]["dev"], [locks.DEVELOPMENT, locks.RUNNER]),
        (PROJECT["dependency-groups"]["sandbox"], [locks.SANDBOX]),
    ],
    ids=["cpu", "cuda", "cuda12", "development", "sandbox"],
)
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_locks_satisfy_pyproject(wanted, names, machine):
    locked = versions(machine, *names)
    linux = {"sys_platform": "linux", "platform_machine": machine}
    for requirement in map(Requirement, wanted):
        if requirement.marker and not requirement.marker.evaluate(linux):
            continue
        version = locked.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement}: run `nox -s lock`"


def test_programs_meet_the_same_libraries_in_both_isolations():
    assert versions("x86_64", locks.SANDBOX).items() <= versions("x86_64", locks.RUNNER).items()


def test_markers_are_settled_for_the_image_and_not_for_the_host(tmp_path):
    path = tmp_path / "lock.txt"
    markers = {
        "linux": "sys_platform == 'linux'",
        "mac": "sys_platform == 'darwin'",
        "arm": "platform_machine == 'aarch64'",
        "newer": "python_full_version >= '3.12'",
    }
    path.write_text("".join(f"{n}==1 ; {m} --hash=sha256:{HASH}\n" for n, m in markers.items()))
    assert list(read_lock(path, "aarch64")) == ["linux", "arm"]
    assert list(read_lock(path, "x86_64")) == ["linux"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lock_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = f"# é\r\n\r\nMy_Lib[x]==1.0 \\ \r\n  --hash=sha256:{HASH.upper()}  # via me\r\n"
    (path := tmp_path / "lock.txt").write_bytes(text.encode(encoding))
    assert read_lock(path, "x86_64") == {"my-lib": locks.LockedPackage("my-lib==1.0", (HASH,))}


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("six==1.0", "six lacks a valid --hash"),
        ("six==1.0 --hash=sha256:abc", "six lacks a valid --hash"),
        (f"six>=1.0 --hash=sha256:{HASH}", "six is not pinned"),
        (f"six==1.* --hash=sha256:{HASH}", "six is not pinned"),
        ("-r other.txt", "is no requirement"),
    ],
)
def test_what_is_not_locked_is_refused(tmp_path, line, fault):
    (path := tmp_path / "lock.txt").write_text(line)
    with pytest.raises(InputError, match=fault):
        read_lock(path, "x86_64")


@pytest.mark.parametrize("version", [(3, 10, 12, "final", 0), (3, 11, 0, "candidate", 1)])
def test_the_pythons_of_ubuntu_22_04_are_sent_to_one_that_works(monkeypatch, version):
    with monkeypatch.context() as patch, pytest.raises(environment.NotInstalled, match="uvx"):
        patch.setattr("sys.version_info", version)
        environment.prepare()
    assert "{}.{}.{}".format(*version) not in SpecifierSet(PROJECT["project"]["requires-python"])
