"""The CPU seconds and the peak memory of a training step, here or in TRL's GRPO.

    python -m benchmarks.rl_step [--policy t5|chat] [--precision int8] [--set ppo.minibatch=4]
    python -m benchmarks.rl_step --policy chat --grpo    # needs a current TRL

`t5` is flan-t5-small with the batch of `rl-real`, after a short warm start. `chat` is the untrained
SmolLM2-360M-Instruct on `mathq-dev`. Both are stand-ins. The sandbox's own time is not counted.
"""

import argparse
import json
import resource
import tempfile
import time
import tomllib
from pathlib import Path
from statistics import fmean
from typing import Any

from reams.models.hub import fetch_model
from reams.models.spec import ModelSpec
from reams.problems.published.sources import fetch_source
from reams.problems.sets import load_problems
from reams.sandbox import Client, Limits, local_sandbox
from rl_codet5.config import TrainingSettings

POLICIES = {
    "t5": ("google/flan-t5-small", "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"),
    "chat": ("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951"),
}
SETTINGS = {
    "t5": """
        data = { mawps_asdiv_weight = 1 }
        warm = { programs = 150, steps = 40 }
        ppo = { steps = 5, batch = 256, minibatch = 128, samples = 16, temperature = 1.4 }
    """,
    "chat": """
        program_tokens = 128
        data = { skip_unreadable = true }
        ppo = { steps = 2, batch = 32, minibatch = 16, samples = 8, learning_rate = 1e-4 }
    """,
}


def settings(policy: str, changes: list[str], folder: Path) -> TrainingSettings:
    table = tomllib.loads(SETTINGS[policy])
    table.update(reward="binary", preamble="", question_tokens=128)
    table["data"] |= {"generated_weight": 0, "gsm8k_weight": 0, "validation": 1}
    if policy == "chat":
        table["data"]["file"] = file = folder / "problems.jsonl"
        entries = load_problems("mathq-dev")
        rows = ({"question": e.problem.question, "answer": e.answer} for e in entries)
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    for key, value in tomllib.loads("\n".join(changes)).items():
        table[key] = table[key] | value if isinstance(value, dict) else value
    return TrainingSettings(**table)


def kit(config: TrainingSettings, spec: ModelSpec, out: Path, sandbox: Client) -> list[Any]:
    from rl_codet5.ablation import Ablation

    inputs = {spec.name: Path(str(fetch_model(spec))), "mawps-asdiv": fetch_source("mawps-asdiv")}
    arm = "codet5-ppo-cold" if config.data.file else "codet5-ppo"
    Ablation(config, spec, inputs, out, sandbox, {}).train(arm, 0)
    return list(map(json.loads, (out / arm / "seed-0/log.jsonl").read_bytes().splitlines()))


def grpo(config: TrainingSettings, spec: ModelSpec, out: Path) -> list[Any]:
    """The same problems in the same order, the same prompt, and the same adapter."""
    from datasets import Dataset
    from peft import LoraConfig
    from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
    from trl import GRPOConfig, GRPOTrainer

    from reams.methods.programs import program_prompt
    from reams.models.prompting import fit
    from reams.rewards import execution_reward
    from rl_codet5.data.corpus import Corpus, TrainingSource, load_corpus

    ppo, base, lines = config.ppo, fetch_model(spec), list[Any]()
    tokenizer = AutoTokenizer.from_pretrained(base)
    [source] = load_corpus(config.data, {}, {}).sources
    short = (
        example
        for example in source.examples
        if len(tokenizer.encode(example.entry.problem.question)) <= config.question_tokens
    )
    corpus = Corpus((TrainingSource(source.name, source.weight, tuple(short)),), ())
    rows = []
    for example in corpus.batch("0/None", 0, ppo.steps * ppo.batch // ppo.samples):
        prompt = program_prompt(example.entry.problem.question, chat=True)
        text = fit(tokenizer, prompt, chat=True, room=0).text
        rows.append({"prompt": text, "answer": example.entry.answer})

    def reward(completions: list[str], answer: list[Any], **_: Any) -> Any:
        return execution_reward([f"```python\n{text}" for text in completions], answer=answer)

    class Timer(TrainerCallback):  # type: ignore[misc]
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            self.start = time.process_time()

        def on_step_end(self, *_: Any, **__: Any) -> None:
            lines.append({"cpu_seconds": time.process_time() - self.start})

    options = GRPOConfig(
        str(out),
        max_steps=ppo.steps,
        num_generations=ppo.samples,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=ppo.batch // 2,
        max_completion_length=config.program_tokens,
        # A reply ends at the closing fence, as the kit's does.
        generation_kwargs={"eos_token_id": [tokenizer.eos_token_id, *tokenizer.encode("```")]},
        learning_rate=ppo.learning_rate,
        beta=ppo.kl_coefficient,
        shuffle_dataset=False,
        gradient_checkpointing=False,
        bf16=False,
        use_cpu=True,
        save_strategy="no",
        logging_steps=1,
    )
    GRPOTrainer(
        AutoModelForCausalLM.from_pretrained(base, dtype="float32"),
        reward,
        options,
        Dataset.from_list(rows),
        processing_class=tokenizer,
        callbacks=[Timer()],
        peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"),
    ).train()
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", choices=POLICIES, default="t5")
    parser.add_argument("--set", action="append", default=[], help="a key of [rl], as TOML")
    parser.add_argument("--precision", choices=("float32", "int8"), default="float32")
    parser.add_argument("--grpo", action="store_true")
    parser.add_argument("--out", type=Path, help="keeps the warm start for another measurement")
    options = parser.parse_args()
    name, revision = POLICIES[options.policy]
    spec = ModelSpec(name=name, revision=revision, precision=options.precision)
    with tempfile.TemporaryDirectory() as folder:
        config, out = settings(options.policy, options.set, Path(folder)), options.out or folder
        if options.grpo:
            lines = grpo(config, spec, Path(out))
        else:
            with local_sandbox(Limits()) as sandbox:
                lines = kit(config, spec, Path(out), sandbox)
    for line in lines:
        print({key: line.get(key) for key in ("cpu_seconds", "tokens", "trained_groups")})
    seconds = fmean(line["cpu_seconds"] for line in lines)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{name}: {seconds:.2f} CPU seconds a step, and a peak of {peak:.1f} GB")


if __name__ == "__main__":
    main()
