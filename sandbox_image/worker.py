"""First worker: forks under resource limits, with no confinement yet."""

import base64, json, os, resource, signal, socket, sys, tempfile, time, traceback, types

from sandbox_image import wire


def run(connection, request):
    code = wire.receive(connection, request["parts"][0])
    limits = wire.Limits(**request["limits"])
    with tempfile.TemporaryDirectory() as folder:
        files = [tempfile.TemporaryFile() for _ in range(3)]
        start = time.monotonic()
        if not (pid := os.fork()):
            status = 0
            try:
                os.chdir(folder)
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(files[0].fileno(), 1)
                os.dup2(files[1].fileno(), 2)
                resource.setrlimit(resource.RLIMIT_AS, (3 << 30,) * 2)
                resource.setrlimit(resource.RLIMIT_FSIZE, (8 << 20,) * 2)
                signal.setitimer(signal.ITIMER_PROF, limits.cpu_seconds)
                signal.setitimer(signal.ITIMER_REAL, limits.wall_seconds)
                status = 101
                compiled = compile(code, "program.py", "exec")
                status = 1
                sys.modules["__main__"] = main = types.ModuleType("__main__")
                exec(compiled, vars(main))
                if figures:
                    found = [(d, base64.b64encode(p).decode()) for d, p in figures.collect()]
                    os.write(files[2].fileno(), json.dumps(found).encode())
                status = 0
            except SystemExit as end:
                status = int(bool(end.code))
            except BaseException as error:
                status = 102 if isinstance(error, MemoryError) else status
                traceback.print_exception(error.with_traceback(error.__traceback__.tb_next))
            finally:
                sys.stdout.flush()
                os._exit(status)
        end = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    names = {0: "ok", 101: "syntax_error", 102: "limit", -14: "timeout", -27: "timeout"}
    reply = {"status": names.get(end, "error"), "note": "", "folders": []}
    parts = [memoryview(os.pread(file.fileno(), 8 << 20, 0)) for file in files]
    wire.send(connection, reply | {"seconds": time.monotonic() - start}, parts)


os.environ.update(OPENBLAS_NUM_THREADS="1", MPLBACKEND="agg")
listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen()
import numpy, sympy

try:
    from sandbox_image import figures

    figures.install()
except ImportError:
    figures = None
while True:
    with listener.accept()[0] as connection:
        request = wire.receive_header(connection)
        if "limits" in request:
            run(connection, request)
        else:
            wire.send(connection, {"protections": {"files": False}, "slots": 1})
