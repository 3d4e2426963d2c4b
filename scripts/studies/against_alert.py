#!/usr/bin/env python3
"""Sets an audit's worst cases beside a greedy search for each program, with the names that ALERT proposes.

    DISTRACT_DATA=DIR against_alert.py RUN_DIR [--programs 120] -- distract serve --model MODEL --set ...

RUN_DIR is a finished run of pipelines/devign.toml with [audit], and the command answers with its model. The search is
the greedy one of Yang et al. (ICSE 2022). It masks each use of each variable, to rank the variables. Then it takes them
in turn, tries every substitute, and keeps the one that lowers the label's probability most, until the prediction turns.
It is not charged for a program that it has asked about before, which includes any that differs only past the window.
"""

import argparse
import json
import lzma
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pandas

# Names, and whatever else must not be taken for one.
LEXEME = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|->|\w+|\S""", re.DOTALL)
# The published detector's window holds far fewer, so the rest need not be sent.
MOST_LEXEMES = 420


@dataclass
class Oracle:
    """A model behind the protocol, which reads a long program as far as it fits."""

    child: "subprocess.Popen[str]"
    known: dict[str, float] = field(default_factory=dict)

    def exchange(self, codes: list[str]) -> list[dict[str, object]]:
        assert self.child.stdin and self.child.stdout
        queries = []
        for code in codes:
            units = LEXEME.findall(code)
            queries.append({"sample": "", "code": code, "units": units, "kept": list(range(len(units))), "query": None})
        print(json.dumps({"queries": queries}), file=self.child.stdin, flush=True)
        answers: list[dict[str, object]] = json.loads(self.child.stdout.readline())["answers"]
        return answers

    def probabilities(self, codes: list[str], label: str) -> list[float]:
        """Of one label of two. `known` gains each different program that got a prediction."""
        seen = [start(code, MOST_LEXEMES) for code in codes]
        while waiting := list(dict.fromkeys(code for code in seen if code not in self.known)):
            shorter = {}
            for code, answer in zip(waiting, self.exchange(waiting), strict=True):
                if isinstance(score := answer.get("score"), float):
                    self.known[code] = score if str(answer["label"]) == label else 1 - score
                elif isinstance(fits := answer.get("fits"), int):
                    shorter[code] = start(code, fits)
                else:
                    raise SystemExit(f"the model cannot read a program: {answer}")
            seen = [shorter.get(code, code) for code in seen]
        return [self.known[code] for code in seen]


def start(code: str, lexemes: int) -> str:
    ends = [match.end() for match in LEXEME.finditer(code)]
    return code[: ends[lexemes - 1]] if len(ends) > lexemes else code


def uses(code: str, name: str) -> list[tuple[int, int]]:
    """As in ALERT, a field of that name counts too."""
    return [match.span() for match in LEXEME.finditer(code) if match.group() == name]


def respelt(code: str, spans: list[tuple[int, int]], text: str) -> str:
    for first, end in reversed(spans):
        code = code[:first] + text + code[end:]
    return code


def turns(oracle: Oracle, code: str, label: str, substitutes: dict[str, list[str]]) -> bool:
    (lowest,) = oracle.probabilities([code], label)
    importance = {}
    for name in substitutes:
        masked = [respelt(code, [span], "<unk>") for span in uses(code, name)]
        importance[name] = sum(lowest - probability for probability in oracle.probabilities(masked, label))
    for name in sorted(importance, key=importance.__getitem__, reverse=True):
        # A name that is in use would change what the program does.
        held, spans = set(LEXEME.findall(code)), uses(code, name)
        candidates = [respelt(code, spans, new.strip()) for new in substitutes[name] if new.strip() not in held]
        lowest, code = min([(lowest, code), *zip(oracle.probabilities(candidates, label), candidates, strict=True)])
        if lowest < 0.5:
            return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--programs", type=int, default=120, help="the first so many that were predicted correctly")
    options = parser.parse_args()

    with lzma.open(Path(os.environ["DISTRACT_DATA"]) / "devign/alert_substitutes.jsonl.xz", "rt") as lines:
        substitutes = {str(record["idx"]): record["substitutes"] for record in map(json.loads, lines)}
    codes = pandas.read_parquet(options.run / "ingest/samples").set_index("sample_id")["code"]
    audited = pandas.read_parquet(options.run / "audit/programs")
    ours = audited[audited["correct"]].head(options.programs)

    turned, calls = [], []
    with subprocess.Popen(options.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        child.stdout.readline()
        for sample, label, score in ours[["sample_id", "original_label", "original_score"]].itertuples(index=False):
            oracle = Oracle(child)
            if abs(oracle.probabilities([codes[sample]], label)[0] - score) > 0.02:
                raise SystemExit(f"sample {sample}: the command does not answer as the run's model did")
            turned.append(turns(oracle, codes[sample], label, substitutes[sample]))
            calls.append(len(oracle.known) - 1)

    stages = {name: json.loads((options.run / name / "summary.json").read_text()) for name in ("intervene", "audit")}
    shared = sum(summary["model_calls"] for summary in stages.values()) - int(audited["model_calls"].sum())
    figures = {
        "programs": len(ours),
        "turned by the greedy search": sum(turned),
        "turned by the audit": int(ours["swayed"].sum()),
        "turned by the greedy search alone": int((~ours["swayed"])[turned].sum()),
        "the greedy search's calls for each program": sum(calls) / len(ours),
        "the audit's calls for each program": float(ours["model_calls"].mean()),
        "all other calls of intervene and audit, made once": shared,
        "the audit's calls for each program, with those": float(ours["model_calls"].mean()) + shared / len(ours),
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
