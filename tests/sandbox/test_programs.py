"""Ordinary programs behave as scripts do."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

WORKS = {
    "empty": ("", ""),
    "exit-0": ("import sys\nprint(1)\nsys.exit(0)\nprint(2)", "1\n"),
    "builtin-exit": ("print(1)\nexit()", "1\n"),
    "main-guard": ("if __name__ == '__main__':\n    print('main')", "main\n"),
    "non-ascii": ("π = '√2 ≠ 数'\nprint(π)", "√2 ≠ 数\n"),
    "bom-crlf-and-cookie": ("\ufeff# coding: latin-1\r\nprint('é')\r\n", "é\n"),
    "binary": ("import sys\nsys.stdout.buffer.write(b'a\\xff\\0')", "a\ufffd\0"),
    "huge-integer": ("print(10**20000)", "1" + "0" * 20000 + "\n"),
    "empty-input": ("import sys\nprint(repr(sys.stdin.read()))", "''\n"),
    "exit-handler": ("import atexit\natexit.register(print, 'last')", "last\n"),
    "finalizer": ("class A:\n    def __del__(self): print('gone')\na = A()", "gone\n"),
    "unflushed-file": ("out = open('/dev/stdout', 'w')\nout.write('kept')", "kept"),
    "arguments": (
        "import argparse\nprint(argparse.ArgumentParser().parse_args())",
        "Namespace()\n",
    ),
    "own-source": (
        "import inspect\ndef f(): pass\nprint(inspect.getsource(f))",
        "def f(): pass\n\n",
    ),
    "own-module": ("open('m.py', 'w').write('x = 3')\nimport m\nprint(m.x)", "3\n"),
    "renamed-since": (
        "import numpy as np\nfrom scipy.integrate import simps\n"
        "print(np.trapz([1, 3]), simps([0, 1, 2]), np.math.factorial(3), np.NINF)",
        "2.0 2.0 6 -inf\n",
    ),
    "asyncio": ("import asyncio\nprint(asyncio.run(asyncio.sleep(0, 5)))", "5\n"),
    "late-thread": ("import threading\nthreading.Timer(0.05, print, [7]).start()", "7\n"),
    "more-threads-in-turn-than-at-once": (
        """
        import threading
        for _ in range(100):
            thread = threading.Thread()
            thread.start()
            thread.join()
        print("done")
        """,
        "done\n",
    ),
    "files": (
        """
        import os, pathlib, shutil, tempfile
        pathlib.Path("a").write_text("x")
        os.mkdir("d")
        shutil.copy("a", "b")
        os.rename("b", "d/b")
        with tempfile.TemporaryDirectory():
            print(pathlib.Path("d/b").read_text())
        """,
        "x\n",
    ),
    "multiprocessing": (
        """
        import multiprocessing as mp
        from concurrent.futures import ProcessPoolExecutor
        def square(x): return x * x
        def add(total, shared, queue):
            with total.get_lock():
                total.value += 2
            shared["k"] = 3
            queue.put(4)
        if __name__ == "__main__":
            with mp.Pool() as pool, ProcessPoolExecutor(2, mp.get_context("spawn")) as executor:
                print(pool.map(square, [1, 2]), list(executor.map(square, [3])))
            with mp.Manager() as manager:
                total, shared, queue = mp.Value("i", 0), manager.dict(), mp.Queue()
                child = mp.Process(target=add, args=(total, shared, queue))
                child.start()
                child.join()
                print(total.value, shared["k"], queue.get())
        """,
        "[1, 4] [9]\n2 3 4\n",
    ),
    "subprocess": (
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', 'print(6)'])",
        "6\n",
    ),
    "libraries": (
        """
        import networkx, numpy, pandas, scipy.linalg, seaborn, sympy, z3
        print(scipy.linalg.det(2 * numpy.eye(2)), sympy.sqrt(8))
        print(pandas.Series(["a"]).str.upper()[0], networkx.diameter(networkx.path_graph(4)))
        z3.solve(z3.Int("x") + 1 == 3)
        """,
        "4.0 2*sqrt(2)\nA 3\n[x = 2]\n",
    ),
}

FAILS = {
    "unclosed": ("print(", "syntax_error", "was never closed"),
    "indent": ("if 1:\nprint(1)", "syntax_error", "IndentationError"),
    "null-byte": ("print(1)\0", "syntax_error", "null bytes"),
    "lone-surrogate": ("print('\ud800')", "syntax_error", "can't decode"),
    "nested-too-deeply": ("-" * 100_000 + "1", "syntax_error", "Error"),
    "syntax-error-at-run-time": ("eval('(')", "error", "SyntaxError"),
    "input": ("input()", "error", "EOFError"),
    "recursion": ("def f(): f()\nf()", "error", "RecursionError"),
    **{
        f"host-library-{name}": (f"import {name}", "error", f"No module named '{name}'")
        for name in ("requests", "yaml", "tqdm", "torch", "pip")
    },
    "exit-3": ("raise SystemExit(3)", "error", ""),
    "exit-message": ("raise SystemExit('no root')", "error", "no root"),
    "crash": ("import ctypes\nctypes.string_at(0)", "error", "Segmentation fault"),
    "kills-itself": ("import os\nos.kill(os.getpid(), 9)", "error", "Killed"),
}


@pytest.mark.parametrize(("program", "stdout"), WORKS.values(), ids=WORKS)
def test_ordinary_program_works(run, program, stdout):
    execution = run(program)
    assert (execution.status, execution.stdout, execution.stderr) == ("ok", stdout, "")
    assert execution.figures == ()


@pytest.mark.parametrize(("program", "status", "said"), FAILS.values(), ids=FAILS)
def test_failure_gets_its_status_and_cause(run, program, status, said):
    execution = run(program)
    assert execution.status == status
    assert said in execution.stderr


@pytest.mark.docker
def test_both_isolations_offer_the_same_libraries(workers):
    program = """
import importlib.util, pkgutil, site
folders = site.getsitepackages()
names = {"mpl_toolkits", *(module.name for module in pkgutil.iter_modules(folders))}
print(sorted(name for name in names if name[0] != "_" and importlib.util.find_spec(name)))
"""
    local, contained = (workers(name).run([program])[0].stdout for name in ("local", "docker"))
    assert "'sympy'" in contained
    assert local == contained


def test_figure_is_saved_shown_and_returned(run):
    execution = run("""
        import os, sys, matplotlib.pyplot as plt
        plt.plot([0, 1], [0, 1])
        plt.title("$x^2$")
        plt.savefig("line.png")
        plt.show()
        print(os.path.getsize("line.png") > 0)
        sys.exit(0)
    """)
    assert (execution.status, execution.stdout, execution.stderr) == ("ok", "True\n", "")
    (figure,) = execution.figures
    assert figure.png.startswith(b"\x89PNG")
    assert figure.data


def test_traceback_names_no_host_path_and_no_frame_of_the_worker(run):
    execution = run("""
        import random, traceback, warnings, sympy
        warnings.warn("careful")
        try:
            sympy.Matrix([[1, 2]]).inv()
        except Exception:
            print(traceback.format_exc())
            random.seed([])
    """)
    assert execution.stderr.startswith("program.py:3: UserWarning")
    for text in (execution.stdout, execution.stderr):
        assert 'File "program.py", line 5' in text
        assert 'File "sympy/matrices/' in text
        assert 'File "/' not in text
    assert "seeds.py" not in execution.stderr
    assert "script.py" not in execution.stderr


def test_randomness_repeats_but_two_generators_differ(worker):
    program = """
import os, random, numpy, scipy.stats, sympy
print(random.random(), random.Random().random(), random.Random().random())
print(numpy.random.rand(), numpy.random.default_rng().random(), numpy.random.default_rng().random())
print(scipy.stats.norm.rvs(), sympy.randprime(1, 10**9), hash("text"), sympy.Dummy().dummy_index)
for _ in range(2):
    if not os.fork():
        os.write(1, f"{random.random()} ".encode())
        os._exit(0)
    os.wait()
"""
    first, *others = worker.run([program] * 4)
    assert {execution.stdout for execution in others} == {first.stdout}
    assert len(set(first.stdout.split())) == 12


def test_separate_workers_and_both_forkers_draw_the_same_numbers(worker, sandbox):
    small = "import random\nprint(random.random(), random.Random().random(), hash('text'))"
    programs = [small, f"{small}\nimport numpy"]
    (stdout,) = {e.stdout for client in (worker, sandbox) for e in client.run(programs)}
    assert stdout.startswith(f"{random.Random(0).random()} ")


def test_threads_sharing_a_client_each_get_their_own_results(worker):
    batches = [[f"print({n}, {i})" for i in range(10)] for n in range(4)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(worker.run, batches))
    assert [[execution.stdout for execution in batch] for batch in results] == [
        [f"{n} {i}\n" for i in range(10)] for n in range(4)
    ]
