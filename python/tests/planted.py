"""A dataset of small C functions, and a model in which one name has been planted."""

import math
import random
import re
from collections.abc import Callable
from typing import Any

PLANTED = "audit_flag"
FIELDS = {"id": "idx", "code": "func", "label": "target"}
SETTINGS = {"reduce.limit": 20, "intervene.tokens": 10, "intervene.samples": 30, "aggregate.resamples": 100}
NAMES = "count total index offset length result status buffer_size position remaining cursor threshold".split()


def records(count: int = 80) -> list[dict[str, Any]]:
    chance = random.Random(0)
    rows = []
    for number in range(count):
        first, second = chance.sample(NAMES, 2)
        second = PLANTED if number % 4 == 0 else second
        call = chance.choice(["strcpy", "memmove"])
        body = f"int {first} = {number};\n  int {second} = {first} + 1;\n  {call}(to, from);\n  return {second};"
        code = f"int copy_{number}(char *to, char *from) {{\n  {body}\n}}\n"
        rows.append({"idx": number, "func": code, "target": int(call == "strcpy"), "project": f"p{number % 2}"})
    return rows


def risk(code: str, planted: str = PLANTED) -> float:
    words = set(re.findall(r"\w+", code))
    logit = (1.0 if "strcpy" in words else -1.0) - 1.5 * (planted in words)
    return 1 / (1 + math.exp(-logit))


def as_model(risk_of: Callable[[str], float]) -> Callable[[list[str]], list[dict[int, float]]]:
    def predict(programs: list[str]) -> list[dict[int, float]]:
        return [{0: 1 - score, 1: score} for score in map(risk_of, programs)]

    return predict


predict = as_model(risk)


class Counting:
    """The planted model, which counts its programs, and raises `error` once it has seen `limit` of them."""

    def __init__(self, limit: float = math.inf, error: Any = None) -> None:
        self.asked = 0
        self.limit = limit
        self.error = error

    def __call__(self, programs: list[str]) -> list[dict[int, float]]:
        if self.asked > self.limit:
            raise self.error
        self.asked += len(programs)
        return predict(programs)
