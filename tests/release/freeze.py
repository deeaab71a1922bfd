"""How frozen/ was made, once, by the code of commit d370ae6. Today's code cannot run it.

    cp -r frozen/project /tmp/project    # Then only the files that were written by hand.
    cd /tmp/project && PYTHONPATH=RELEASE python TESTS/freeze.py runs overrules trainings facts keep

The run of each stop was killed with SIGKILL as it wrote a chosen line.
"""

import hashlib
import json
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import asking
import surface
import torch
import transformers
from reproduce.methods import BUILT_IN
from reproduce.profile import SET_NAMES, Profile, bundled_names, load_profile
from reproduce.run import load_run
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from reams import Settings
from reams.models.server import ServerModel
from reams.models.spec import ModelSpec
from reams.problems.sources import fetch_source
from reproduce import journal, plan, provenance
from reproduce.analysis.overrules import item_of
from reproduce.cli import app
from rl_codet5 import log
from rl_codet5.data import load_corpus

FROZEN = Path(__file__).with_name("frozen")
CORPORA = {
    "default": [],
    "small": ["rl.data={generated=520, validation=1, gsm8k_weight=0, seed=3}"],
    "file": ["rl.data={generated=52, gsm8k_weight=0, file='training.jsonl'}"],
}
SERVERS = [{}, {"chat": False}, {"prefill": True, "revision": "v1"}]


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
    app(command.split())


def runs():
    def is_last(_, record):
        return (record.method, record.attempt) == ("reams", 1)

    command = "reproduce --profile methods.toml --isolation local --out runs/finished"
    reams(command, (journal.Journal, "add_record", is_last))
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
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=["<pad>", "</s>"], initial_alphabet=alphabet)
    backend.train_from_iterator(["print(2 + 5)", "Add 2 and 5."], trainer)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>"
    )
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    ids = {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
    torch.manual_seed(0)
    config = transformers.T5Config(vocab_size=len(tokenizer), **sizes, **ids)
    transformers.T5ForConditionalGeneration(config).save_pretrained("tiny-t5")
    tokenizer.save_pretrained("tiny-t5")

    command = "reproduce --profile training.toml --isolation local --out runs/ppo-stopped"
    reams(command, (log.Log, "add", lambda log, step, *_: step == 3))
    shutil.copytree("runs/ppo-stopped", "runs/warm-stopped")
    reams(command, (log.Log, "add", lambda log, step, *_: step == 3 and "ppo" in log.label))


def facts():
    lines = surface.surface(app, Profile, bundled_names(), SET_NAMES, BUILT_IN)
    (FROZEN / "surface.txt").write_text("".join(f"{line}\n" for line in lines))

    requests = {
        f"{name}, {form}": asking.requests_of(BUILT_IN[name], form == "chat", Settings(rounds=2))
        for name in asking.METHODS
        for form in ("chat", "text")
    }
    rows = (f"{json.dumps(name)}: {json.dumps(asked)}" for name, asked in requests.items())
    (FROZEN / "requests.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")

    corpora = {}
    for name, overrides in CORPORA.items():
        data = load_profile("replay", overrides).rl.data
        digest = load_corpus(data, {"gsm8k": fetch_source("gsm8k")}, []).digest()
        corpora[name] = {"overrides": overrides, "digest": digest}
    plain = load_profile("replay")
    servers = [{"name": "served", "server": "http://127.0.0.1:8000/v1"} | own for own in SERVERS]
    found = {
        "sets": {name: plan._digest_of_set(plan.load_set(name, plain)) for name in SET_NAMES},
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
    assert str(provenance.commit()).startswith("d370ae6") and "dirty" not in provenance.commit()
    # TensorBoard names its files after the host.
    socket.gethostname = lambda: "host"
    # Imported once, before the forks.
    assert transformers.AutoModelForCausalLM and transformers.T5ForConditionalGeneration
    for step in sys.argv[1:]:
        globals()[step]()
