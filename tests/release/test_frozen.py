import hashlib

SUMS = "defbafba24f3d45a8ddfbfebb5b926e91d957a768c37e20b8c5a02a7abe787bd"


def test_the_frozen_files_are_as_the_release_wrote_them(frozen):
    listing = frozen.with_suffix(".sha256").read_bytes()
    assert hashlib.sha256(listing).hexdigest() == SUMS
    pinned = {line[66:]: line[:64] for line in listing.decode().splitlines()}
    found = {
        path.relative_to(frozen).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in frozen.rglob("*")
        if path.is_file()
    }
    assert found == pinned
