r"""GRPO with TRL, where a reply is rewarded for a program that prints the answer.

    pip install trl ./grader
    python examples/grpo.py --output_dir runs/grpo    # three steps of SmolLM2-135M, on a CPU

It takes every flag of TRL's GRPOConfig. On 8 GPUs, with vLLM writing the replies on each:

    pip install "trl[vllm]" ./grader
    REAMS_CPU_SECONDS=2 accelerate launch --multi_gpu --num_processes 8 examples/grpo.py \
        --model Qwen/Qwen2.5-1.5B-Instruct --problems train.jsonl --output_dir runs/grpo \
        --use_vllm true --vllm_mode colocate --vllm_gpu_memory_utilization 0.3 \
        --per_device_train_batch_size 16 --num_generations 16 --max_completion_length 512 \
        --learning_rate 1e-6 --max_steps 1000
"""

import random
from dataclasses import dataclass, field
from typing import Any

import torch
from datasets import Dataset, load_dataset
from trl import GRPOConfig, GRPOTrainer, TrlParser

from reams.rewards import execution_reward

REQUEST = "{}\n\nWrite a short Python program that computes the answer and prints it."
# A model this small writes no program unless it is shown one.
SHOWN = [
    {"role": "user", "content": REQUEST.format("Ann has 15 pens and buys 7. How many has she?")},
    {"role": "assistant", "content": "```python\nprint(15 + 7)\n```"},
]


@dataclass
class Options:
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    problems: str | None = field(
        default=None, metadata={"help": "JSON Lines with `question` and `answer`."}
    )


def toy_problems() -> Dataset:
    draw = random.Random(0)
    pairs = [(draw.randint(12, 99), draw.randint(12, 99)) for _ in range(256)]
    question = "Each of {} boxes holds {} pens. How many pens are there?"
    return Dataset.from_list(
        [{"question": question.format(a, b), "answer": str(a * b)} for a, b in pairs]
    )


def with_prompt(row: dict[str, Any]) -> dict[str, Any]:
    return {"prompt": [*SHOWN, {"role": "user", "content": REQUEST.format(row["question"])}]}


def main() -> None:
    parser = TrlParser((Options, GRPOConfig))
    gpu = torch.cuda.is_available()
    parser.set_defaults(max_steps=3, max_completion_length=32, learning_rate=1e-5, logging_steps=1)
    parser.set_defaults(use_cpu=not gpu, bf16=gpu, report_to="none")
    options, config = parser.parse_args_and_config()

    if options.problems:
        problems = load_dataset("json", data_files=options.problems, split="train")
    else:
        problems = toy_problems()
    # TRL passes each other column to the reward by its name, so the key must be in `answer`.
    GRPOTrainer(
        model=options.model,
        reward_funcs=execution_reward,
        args=config,
        train_dataset=problems.map(with_prompt),
    ).train()


if __name__ == "__main__":
    main()
