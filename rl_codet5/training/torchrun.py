"""Train in several processes. The kit starts torchrun, and each rank runs this module."""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import torch
from pydantic import BaseModel
from torch import distributed

from reams.base.errors import InputError, MachineryError, ReamsError
from reams.base.files import write_atomically
from reams.sandbox import Client, Limits, connect
from rl_codet5.data.corpus import load_corpus
from rl_codet5.training.job import TrainingJob
from rl_codet5.training.loop import train


class DistributedJob(BaseModel):
    job: TrainingJob
    sandbox: Path
    limits: Limits


def train_in_processes(job: TrainingJob, sandbox: Client) -> None:
    processes = job.config.processes
    if job.spec.device == "cuda" and processes > (gpus := torch.cuda.device_count()):
        raise InputError(f"rl.processes is {processes}, and there are {gpus} GPUs. Lower it.")
    with tempfile.TemporaryDirectory() as folder:
        shared = Path(folder, "job.json")
        shared.write_text(
            DistributedJob(
                job=job, sandbox=sandbox.address, limits=sandbox.limits
            ).model_dump_json(),
            "utf-8",
        )
        environment = os.environ | {
            "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // processes)),
            # The runner's container has no other interface, and no name for itself.
            "GLOO_SOCKET_IFNAME": "lo",
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        }
        command = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
        command += ["--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
        command += ["-m", __name__, str(shared)]
        # Nothing is written to the pipe. It closes when this process ends, however it ends.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=environment) as child:
            child.wait()
        for kind in (InputError, MachineryError):
            if (fault := shared.with_name(f"fault-{kind.exit_status}")).exists():
                raise kind(fault.read_text("utf-8"))
    if child.returncode or not job.summary.exists():
        raise MachineryError(
            f"torchrun failed on {job.label}, with status {child.returncode}. "
            "Its messages are above. Run the same command again to resume."
        )


def _end_with_the_parent() -> None:
    """Ranks that outlived a killed run would write into its folder while it is resumed."""
    os.read(0, 1)
    os._exit(1)


def main(path: Path) -> None:
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    shared = DistributedJob.model_validate_json(path.read_bytes())
    job = shared.job
    if job.spec.device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if job.spec.device == "cuda" else "gloo")
    try:
        with connect(shared.sandbox, shared.limits) as sandbox:
            corpus = load_corpus(job.config.data, job.inputs, job.scored)
            train(job, corpus, sandbox)
    except ReamsError as error:
        # The parent shows it as one message. A failing status would add torchrun's traceback.
        write_atomically(path.with_name(f"fault-{error.exit_status}"), str(error))
    except RuntimeError:
        # A rank whose peer has stopped with a message has nothing to add to it.
        if not any(path.parent.glob("fault-*")):
            raise
    finally:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
