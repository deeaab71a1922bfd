"""The seccomp filter of each architecture, run in an interpreter, and the choice of forker."""

import os
import re
import struct
from pathlib import Path

import pytest

from sandbox_image.confine import seccomp, syscalls
from sandbox_image.confine.seccomp import ALLOW, KILL, NOTIFY, REFUSE, UNKNOWN
from sandbox_image.runtime.preload import needs_libraries

HEADERS = {
    "x86_64": Path("/usr/include/x86_64-linux-gnu/asm/unistd_64.h"),
    "aarch64": Path("/usr/include/asm-generic/unistd.h"),
}

every_machine = pytest.mark.parametrize("machine", syscalls.ARCHITECTURES)


def interpreter(machine):
    code = seccomp.assemble(machine, seccomp.rules(NOTIFY, ((0x06, 0, 0, NOTIFY),)))

    def action(number, *arguments, architecture=syscalls.ARCHITECTURES[machine]):
        data = struct.pack("<IIQ6Q", number, architecture, 0, *(*arguments, *[0] * 6)[:6])
        at = held = 0
        while code[at][0] != 0x06:
            operation, yes, no, value = code[at]
            assert max(yes, no) < 256
            at += 1
            if operation == 0x20:
                held = struct.unpack_from("<I", data, value)[0]
            elif operation == 0x54:
                held &= value
            else:
                at += yes if {0x15: held == value, 0x35: held >= value}[operation] else no
        return code[at][3]

    return action


@every_machine
def test_only_listed_calls_are_allowed(machine):
    action = interpreter(machine)
    harmless, ruled = syscalls.harmless(machine).values(), syscalls.ruled(machine).values()
    for number in {*range(1024), 0x40000001, 2**32 - 1} - set(ruled):
        assert action(number) == (ALLOW if number in harmless else UNKNOWN)
    assert action(0, architecture=0x40000003) == KILL


@every_machine
def test_arguments_decide(machine):
    action, number = interpreter(machine), syscalls.ruled(machine)
    assert action(number["openat"], 0, 0, os.O_WRONLY | os.O_TRUNC) == ALLOW
    assert action(number["openat"], 0, 0, os.O_RDONLY | os.O_TRUNC) == REFUSE
    assert action(number["clone"], 17) == action(number["kill"], 5) == NOTIFY
    assert action(number["clone"], 17 | 0x10000000) == action(number["socket"]) == REFUSE
    assert (action(number["prlimit64"], 0), action(number["prlimit64"], 7)) == (ALLOW, REFUSE)


@every_machine
def test_numbers_are_those_of_the_kernels_headers(machine):
    if not HEADERS[machine].exists():
        pytest.skip("needs linux-libc-dev")
    defined = dict(re.findall(r"#define (__NR\w+)\s+(\w+)", HEADERS[machine].read_text()))
    for name, number in (syscalls.harmless(machine) | syscalls.ruled(machine)).items():
        value = defined[f"__NR_{name}"]
        assert int(defined.get(value, value)) == number, name


@pytest.mark.parametrize(
    ("source", "needs"),
    [
        (b"print(3*4)", False),
        (b"import math, random as r\r\nfrom fractions import Fraction\n", False),
        (b"import math, numpy", True),
        (b"from math import pi; import sympy", True),
        (b"import mathx", True),
        (b"__import__('sympy')", True),
        (b"exec('import matplotlib')", True),
    ],
)
def test_any_unfamiliar_import_gets_the_libraries(source, needs):
    assert needs_libraries(source) == needs
