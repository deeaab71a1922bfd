"""How frozen-a232db4/ was made, once, by the code of that commit. Later code may not run it.

    git archive a232db4 | tar -x -C RELEASE
    cp -r frozen-a232db4/project /tmp/project    # Without runs/.
    cd /tmp/project
    PYTHONPATH=RELEASE python TESTS/freeze.py runs overrules trainings served facts keep

The run of each stop was killed with SIGKILL as it wrote a chosen line. This file at a232db4 is the
script that made frozen/.
"""

import hashlib
import json
import os
import shutil
import signal
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import asking
import surface
import transformers
from reproduce.host.plan import make_plan

from reams import Settings
from reams.models.server.backend import ServerModel
from reams.models.spec import ModelSpec
from reams.problems.published.sources import fetch_source
from reproduce.analysis.grades.overrules import item_of
from reproduce.cli import reams_app
from reproduce.config.built_in import BUILT_IN
from reproduce.config.profile import SET_NAMES, Profile, load_profile
from reproduce.store import journal, provenance
from reproduce.store.folder import load_run
from rl_codet5.data.corpus import load_corpus
from rl_codet5.training import log

COMMIT = "a232db46e613edb271ff47a87a4f98e362281710"
FROZEN = Path(__file__).with_name(f"frozen-{COMMIT[:7]}")
CORPORA = {
    "default": [],
    "small": ["rl.data={generated=520, validation=1, gsm8k_weight=0, seed=3}"],
    "file": ["rl.data={generated=52, gsm8k_weight=0, file='training.jsonl'}"],
    "real": ["rl.data={generated_weight=0, gsm8k_weight=0, mawps_asdiv_weight=1}"],
}
SERVERS = [
    *({}, {"chat": False}, {"prefill": True, "revision": "v1"}),
    *({"thinking": True}, {"thinking": "default"}, {"extra_body": {"top_k": 20}}),
]


def reams(command, kill_at=None):
    """`kill_at` is a class, its method that writes a line, and a test of the arguments."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == (-signal.SIGKILL if kill_at else 0), status
        return
    if kill_at:
        owner, name, is_last = kill_at
        write = getattr(owner, name)

        def write_then_die(*arguments):
            write(*arguments)
            if is_last(*arguments):
                os.kill(os.getpid(), signal.SIGKILL)

        setattr(owner, name, write_then_die)
    reams_app()(command.split())


def runs():
    def is_last(_, record):
        return record.key[2::2] == ("reams", 1)

    command = "reproduce --profile methods.toml --isolation local --out runs/finished"
    reams(command, (journal.Journal, "add", is_last))
    shutil.copytree("runs/finished", "runs/stopped")
    reams(command)


def overrules():
    records = load_run(Path("runs/finished")).records
    programs = {
        item_of(r): {o.program for o in records if item_of(o) == item_of(r)} for r in records
    }
    chosen = {
        "correct": next(r for r in records if r.verdict == "wrong" and r.method == "zero-shot"),
        "wrong": next(r for r in records if r.figures),
        "approximate": next(
            r for r in records if r.status not in ("ok", None) and len(programs[item_of(r)]) == 1
        ),
    }
    entries = (
        f'\n[[overrule]]\nitem = "{item_of(record)}"\nverdict = "{verdict}"\nreason = "A trial."\n'
        for verdict, record in chosen.items()
    )
    Path("runs/finished/overrules.toml").write_text("format = 1\n" + "".join(entries))
    reams("report runs/finished")


def trainings():
    command = "reproduce --profile training.toml --isolation local --out runs/ppo-stopped"
    reams(command, (log.Log, "add", lambda log, step, *_: step == 3))
    shutil.copytree("runs/ppo-stopped", "runs/warm-stopped")
    reams(command, (log.Log, "add", lambda log, step, *_: step == 3 and "ppo" in log.label))

    command = "reproduce --profile arms.toml --isolation local --out runs/arms-finished"
    reams(command, (log.Log, "add", lambda log, step, *_: step == 3 and "grouped" in log.label))
    shutil.copytree("runs/arms-finished", "runs/arms-stopped")
    reams(command)


def served():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(asking.served_reply(fields)).encode())

        def do_GET(self):
            self.send_error(404)

    def is_last(_, record):
        return record.key[2::2] == ("reams", 1)

    server = ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = "reproduce --profile served.toml --isolation local --out runs/served"
    reams(f"{command}-finished", (journal.Journal, "add", is_last))
    shutil.copytree("runs/served-finished", "runs/served-stopped")
    reams(f"{command}-finished")
    for shard in (1, 2):
        reams(f"{command}-{shard} --shard {shard}/2")


def facts():
    lines = surface.todays()
    (FROZEN / "surface.txt").write_text("".join(f"{line}\n" for line in lines))

    requests = {
        f"{name}, {form}": asking.requests_of(BUILT_IN[name], form == "chat", Settings(rounds=2))
        for name in (*asking.METHODS, "self-debug")
        for form in ("chat", "text")
    }
    rows = (f"{json.dumps(name)}: {json.dumps(asked)}" for name, asked in requests.items())
    (FROZEN / "requests.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")

    corpora, sources = {}, {name: fetch_source(name) for name in ("gsm8k", "mawps-asdiv")}
    for name, overrides in CORPORA.items():
        data = load_profile("replay", overrides).rl.data
        digest = load_corpus(data, sources, []).digest()
        corpora[name] = {"overrides": overrides, "digest": digest}
    experiments = [{"set": name, "methods": ["zero-shot"]} for name in SET_NAMES]
    every_set = Profile(name="all", models={"code": {"name": "any"}}, experiments=experiments)
    servers = [{"name": "served", "server": "http://127.0.0.1:8000/v1"} | own for own in SERVERS]
    found = {
        "sets": make_plan(every_set).manifest.data,
        "corpora": corpora,
        "servers": [[table, ServerModel(ModelSpec(**table)).identity] for table in servers],
        "every-key.toml": load_profile("every-key.toml").model_dump(mode="json"),
    }
    (FROZEN / "facts.json").write_text(json.dumps(found, indent=1) + "\n")


def keep():
    """The report's files are left out for their size, and results.json stands for them."""
    drawn = shutil.ignore_patterns("report.*", "figures", "tables", "__pycache__")
    shutil.copytree(".", FROZEN / "project", ignore=drawn, dirs_exist_ok=True)
    files = sorted(path for path in FROZEN.rglob("*") if path.is_file())
    sums = (
        f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.relative_to(FROZEN)}\n" for p in files
    )
    FROZEN.with_suffix(".sha256").write_text("".join(sums))


if __name__ == "__main__":
    assert COMMIT[:7] in provenance.__file__
    # An archive does not know its commit.
    provenance.commit = lambda: COMMIT
    # TensorBoard names its files after the host.
    socket.gethostname = lambda: "host"
    # Imported once, before the forks.
    assert transformers.AutoModelForCausalLM and transformers.T5ForConditionalGeneration
    for step in sys.argv[1:]:
        globals()[step]()
