r"""GRPO with TRL, where a reply is rewarded for a program that prints the answer.

    pip install trl ./grader
    python examples/grpo.py --output_dir runs/grpo    # three steps of SmolLM2-135M, on a CPU

With `--tool`, the model runs its code itself, sees the result, and is rewarded for its last turn.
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
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, TrlParser, chat_template_utils

from reams import PythonTool
from reams.rewards import answer_reward, execution_reward

REQUEST = "{}\n\nWrite a short Python program that computes the answer and prints it."
# A model this small writes no program unless it is shown one.
SHOWN = [
    {"role": "user", "content": REQUEST.format("Ann has 15 pens and buys 7. How many has she?")},
    {"role": "assistant", "content": "```python\nprint(15 + 7)\n```"},
]
SOLVED = [
    ("Ann has 15 pens and buys 7. How many has she?", "15 + 7", "22"),
    ("What do 12 books cost at 14 dollars each?", "12 * 14", "168"),
    ("Of 90 seats, 37 are taken. How many are free?", "90 - 37", "53"),
]


class Notebook:
    """TRL keeps one for each rollout of a batch, and offers its public methods as tools."""

    def __init__(self) -> None:
        self._tool = PythonTool(cpu_seconds=2)

    def reset(self, **_: Any) -> None:
        self._tool.close()

    async def python(self, code: str) -> str:
        """Run Python code. Variables are kept.

        Args:
            code: The code. The value of its last expression is shown.
        """
        return await self._tool.acall(code)


@dataclass
class Options:
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    problems: str | None = field(
        default=None, metadata={"help": "JSON Lines with `question` and `answer`."}
    )
    tool: bool = False


def toy_problems() -> Dataset:
    draw = random.Random(0)
    pairs = [(draw.randint(12, 99), draw.randint(12, 99)) for _ in range(256)]
    question = "Each of {} boxes holds {} pens. How many pens are there?"
    return Dataset.from_list(
        [{"question": question.format(a, b), "answer": str(a * b)} for a, b in pairs]
    )


def with_prompt(row: dict[str, Any]) -> dict[str, Any]:
    return {"prompt": [*SHOWN, {"role": "user", "content": REQUEST.format(row["question"])}]}


def with_tool_prompt(row: dict[str, Any]) -> dict[str, Any]:
    shown: list[dict[str, Any]] = []
    for question, code, result in SOLVED:
        call = {"type": "function", "function": {"name": "python", "arguments": {"code": code}}}
        shown += [
            {"role": "user", "content": question},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "name": "python", "content": result},
            {"role": "assistant", "content": f"The answer is {result}."},
        ]
    return {"prompt": [*shown, {"role": "user", "content": row["question"]}]}


def main() -> None:
    parser = TrlParser((Options, GRPOConfig))
    gpu = torch.cuda.is_available()
    parser.set_defaults(max_steps=3, max_completion_length=110, learning_rate=1e-5, logging_steps=1)
    parser.set_defaults(use_cpu=not gpu, bf16=gpu, report_to="none")
    options, config = parser.parse_args_and_config()

    if options.problems:
        problems = load_dataset("json", data_files=options.problems, split="train")
    else:
        problems = toy_problems()
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    if options.tool and not chat_template_utils.supports_tool_calling(tokenizer):
        # SmolLM2's template has no tools. Qwen2.5's has them, and marks turns in the same way.
        tokenizer.chat_template = chat_template_utils.qwen2_5_chat_template
    # TRL passes each other column to the reward by its name, so the key must be in `answer`.
    GRPOTrainer(
        model=options.model,
        processing_class=tokenizer,
        reward_funcs=answer_reward if options.tool else execution_reward,
        environment_factory=Notebook if options.tool else None,
        args=config,
        train_dataset=problems.map(with_tool_prompt if options.tool else with_prompt),
    ).train()


if __name__ == "__main__":
    main()
