import hashlib

SUMS = {
    "d370ae6": "defbafba24f3d45a8ddfbfebb5b926e91d957a768c37e20b8c5a02a7abe787bd",
    "a232db4": "43da0344b1231ca395f2a3bdd7c3909f14a0aec25695b79ee11a691106f55152",
}


def test_the_frozen_files_are_as_the_release_wrote_them(release, frozen):
    listing = frozen.with_suffix(".sha256").read_bytes()
    assert hashlib.sha256(listing).hexdigest() == SUMS[release]
    pinned = {line[66:]: line[:64] for line in listing.decode().splitlines()}
    found = {
        path.relative_to(frozen).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in frozen.rglob("*")
        if path.is_file()
    }
    assert found == pinned
