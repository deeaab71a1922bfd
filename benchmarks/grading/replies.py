"""The judge beside Math-Verify on real models' replies, for accuracy and speed.

A reply is right if its publisher's grader said so, unless RELABELLED says otherwise.
"""

import argparse
import logging
import time
from collections.abc import Callable

import math_verify

from benchmarks.grading.published import RealReply, replies, strong_replies
from reams import grade

# Every reply on which a grader here disagreed with the record was read. These are model-labelled.
RELABELLED = {
    # `4:30 \text{ p.m.}` for `\text{4:30 p.m.}`
    **{f"qwen/3/{number}": True for number in range(8)},
    "qwen/72/7": True,  # `10000` for `10{,}000`
}


def ours(reply: RealReply) -> bool:
    return grade(reply.output, reply.answer, reply.question).verdict == "correct"


def theirs(reply: RealReply) -> bool:
    key = math_verify.parse(f"${reply.answer}$")
    return bool(math_verify.verify(key, math_verify.parse(reply.output)))


GRADERS: dict[str, Callable[[RealReply], bool]] = {"`reams.grade`": ours, "Math-Verify": theirs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("development", "held-out"), help="default: both")
    parser.add_argument("--strong", action="store_true", help="take the strong models' replies")
    parser.add_argument("--show", action="store_true", help="list the disagreements")
    options = parser.parse_args()
    logging.disable()
    read = strong_replies if options.strong else replies
    table = [
        "| replies | grader | right accepted | wrong accepted | replies/s |",
        "| --- " * 5 + "|",
    ]
    for part in [options.part] if options.part else ["development", "held-out"]:
        own = [reply for reply in read() if reply.held_out == (part == "held-out")]
        labels = [RELABELLED.get(reply.id, reply.recorded) for reply in own]
        for name, accepts in GRADERS.items():
            accepts(RealReply("", "x/2", r"\boxed{0.5x}", True, False))  # Loads what is lazy.
            start = time.perf_counter()
            accepted = list(map(accepts, own))
            rate = len(own) / (time.perf_counter() - start)
            pairs = list(zip(accepted, labels, strict=True))
            shares = [f"{pairs.count((True, x))}/{labels.count(x)}" for x in (True, False)]
            table.append(f"| {part} | {name} | {' | '.join(shares)} | {rate:.0f} |")
            for reply, (verdict, label) in zip(own, pairs, strict=True):
                if options.show and verdict != label:
                    print(name, reply.id, verdict, repr(reply.answer), repr(reply.output[-200:]))
    print("\n".join(table))


if __name__ == "__main__":
    main()
