#!/usr/bin/env python3
"""Applies each remedy to a model, searches the result afresh, and prints what that bought.

    scripts/remedies/study.py pipelines/remedies/*.toml --workers 2

docs/remedies.md describes the design. The same command resumes, and refuses a folder that other settings have filled.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pandas
from outcomes import OldFindings, outcomes
from subjects import subject_of
from table import FINDINGS, ORIGINAL, RANDOM_TOKENS, table

COPIES = 8
"""Of each training program, in each arm that has edits."""
OLD_FINDINGS = 3
"""For each direction."""
EDITS = ("insert", "rename")


@dataclass(frozen=True)
class Arm:
    name: str
    remedy: tuple[str, ...] = ()
    """The settings that put a remedy in front of the model."""
    rewritten: Path | None = None
    """What the model is trained on, if it is."""
    seed: int = 0


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def save(records: pandas.DataFrame, path: Path) -> Path:
    records.to_json(path, orient="records", lines=True)
    return path


class Study:
    def __init__(self, manifest: Path, arguments: argparse.Namespace) -> None:
        self.manifest = manifest
        self.arguments = arguments
        self.folder = arguments.out.resolve() / manifest.stem
        self.folder.mkdir(parents=True, exist_ok=True)
        self.check_design({"manifest": manifest.read_text(), "set": arguments.set, "steps": arguments.steps})

        self.distract("run", [], "--until", "infer", "--out", self.folder / "dataset")
        model = json.loads((self.folder / "dataset/run.json").read_text())["manifest"]["model"]
        self.subject = subject_of(model)
        self.original = {"model": self.local(model["source"], "original.bin")}
        if model["preset"]:
            self.original |= {"preset": model["preset"], "tokenizer": self.local(model["tokenizer"], "tokenizer.json")}
        self.training, self.evaluation = self.split()

    def check_design(self, design: dict[str, object]) -> None:
        record = self.folder / "design.json"
        if record.exists() and json.loads(record.read_text()) != design:
            raise SystemExit(f"{self.folder} holds a study with other settings; give --out another folder")
        record.write_text(json.dumps(design))

    def call(self, *words: object) -> None:
        threads = str(max((os.cpu_count() or 1) // self.arguments.workers, 1))
        environment = {**os.environ, "RAYON_NUM_THREADS": threads, "OMP_NUM_THREADS": threads}
        done = subprocess.run([str(word) for word in words], env=environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"{words[0]} {words[1]} failed:\n{done.stderr}")

    def distract(self, command: str, settings: list[str], *flags: object) -> None:
        settings = [*self.arguments.set, f"model.device={self.arguments.device}", *settings]
        self.call(self.arguments.distract, command, self.manifest, *(f"--set={it}" for it in settings), *flags)

    def local(self, source: str, name: str) -> str:
        return urllib.request.urlretrieve(source, self.folder / name)[0] if "://" in source else source

    def split(self) -> tuple[Path, Path]:
        """Half of the groups give the findings and train the models. The others are used only to judge them."""
        samples = pandas.read_parquet(self.folder / "dataset/ingest/samples").rename(columns={"sample_id": "id"})
        readable = pandas.read_parquet(self.folder / "dataset/infer/predictions").dropna(subset="label").sample_id
        samples = samples[samples.id.isin(readable)]
        samples = samples.assign(group=samples.group.fillna(samples.id))[["id", "code", "label", "group"]]
        is_training = samples.group.map(digest) < "8"
        training, evaluation = samples[is_training], samples[~is_training]
        unspaced = [part.code.str.replace(r"\s", "", regex=True) for part in (training, evaluation)]
        training = training[~unspaced[0].isin(unspaced[1])]
        return save(training, self.folder / "training.jsonl"), save(evaluation, self.folder / "evaluation.jsonl")

    @staticmethod
    def reading(dataset: Path) -> list[str]:
        defaults = [f"ingest.{key}=" for key in ("fields", "format", "split", "sha256", "sample")]
        return [f"ingest.path={dataset}", *defaults]

    def search(self, name: str, dataset: Path, edits: Sequence[str], settings: list[str]) -> Path:
        testing = [f"intervene.edits={json.dumps(edits)}", f"intervene.samples={sys.maxsize}"]
        run = self.folder / "runs" / name
        self.distract("run", [*self.reading(dataset), *testing, *settings], "--until=intervene", "--out", run)
        return run

    def rewrite(self, remedy: str, *flags: object) -> Path:
        path = self.folder / f"{remedy}.jsonl"
        self.distract("rewrite", self.reading(self.training), "--remedy", remedy, "--to", path, *flags)
        return path

    def arms(self, discovery: Path, findings: pandas.DataFrame) -> list[Arm]:
        augmented = self.rewrite("augment", "--findings", discovery, "--copies", COPIES)
        copies = pandas.read_json(augmented, lines=True, dtype=False).dropna(subset="source_id")
        is_control = copies.copy_is_control.astype(bool)
        # No model is trained on edits to comments. A control follows its finding's copy.
        is_comment = ~is_control & copies.copy_token.isin(findings.token[findings.category == "comment"])
        copies = copies[~(is_comment | is_comment.shift(fill_value=False))]
        normalising = ("model.remedy=normalise",)
        trained = [
            ("train: no edits", (), self.training),
            (RANDOM_TOKENS, (), save(copies[is_control[copies.index]], self.folder / "random-tokens.jsonl")),
            (FINDINGS, (), save(copies.groupby("source_id").head(COPIES), self.folder / "findings.jsonl")),
            ("normalise, and train on that", normalising, self.rewrite("normalise")),
        ]
        return [
            Arm(ORIGINAL),
            Arm("neutralise", ("model.remedy=neutralise", f"model.findings={discovery}")),
            Arm("normalise", normalising),
            *(Arm(*arm, seed) for arm in trained for seed in range(self.arguments.seeds)),
        ]

    def retrain(self, arm: Arm, name: str) -> Path:
        weights = self.folder / "models" / (f"{name}.bin" if "preset" in self.original else name)
        if weights.exists():
            return weights
        weights.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=weights.parent) as scratch:
            unfinished = Path(scratch, weights.name)
            flags = {
                **self.original,
                "to": unfinished,
                "steps": self.subject.steps if self.arguments.steps is None else self.arguments.steps,
                "learning-rate": self.subject.learning_rate,
                "seed": arm.seed,
                "device": self.arguments.device,
            }
            script = Path(__file__).with_name("retrain.py")
            self.call(sys.executable, script, self.training, arm.rewritten, *(f"--{k}={v}" for k, v in flags.items()))
            unfinished.rename(weights)
        return weights

    def judge(self, arm: Arm, old: OldFindings) -> pandas.DataFrame:
        name = "-".join([*filter(str.isalpha, arm.name.replace(":", "").replace(",", "").split()), str(arm.seed)])
        settings = [*arm.remedy, f"intervene.also={json.dumps(old.suspects)}"]
        if arm.rewritten:
            settings += [f"model.source={self.retrain(arm, name)}", "model.sha256="]
        programs = outcomes(self.search(name, self.evaluation, EDITS, settings), old)
        print(f"{self.manifest.stem}: {name} is judged", file=sys.stderr, flush=True)
        return programs.assign(arm=arm.name, seed=arm.seed)

    def run(self) -> str:
        seen_edits = [edit for edit in EDITS if edit != self.subject.unseen_edit]
        discovery = self.search("discovery", self.training, seen_edits, [])
        findings = pandas.read_parquet(discovery / "intervene/findings").query("replicated").sort_values("rank")
        # A pair and a whole statement have no category.
        strongest = (
            findings[findings.category.notna() & (findings.category != "comment")].groupby("toward").head(OLD_FINDINGS)
        )
        if strongest.empty:
            raise SystemExit(f"nothing is replicated in {discovery}, so there is nothing to remedy")
        old = OldFindings(set(zip(strongest.edit, strongest.token, strict=True)), self.subject.unseen_edit)
        with ThreadPoolExecutor(self.arguments.workers) as workers:
            programs = pandas.concat(workers.map(lambda arm: self.judge(arm, old), self.arms(discovery, findings)))
        programs.to_csv(self.folder / "programs.csv", index=False)
        found = f"The first search replicated {len(findings)} findings. The old ones are of {', '.join(old.tokens)}.\n"
        text = f"## {self.manifest.stem}\n\n{table(programs)}{found}"
        (self.folder / "table.md").write_text(text)
        return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifests", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=Path("runs/remedies"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for every manifest")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--workers", type=int, default=1, help="the models that are trained or searched at once")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, help="of training, in place of those in subjects.py")
    parser.add_argument("--distract", default="distract", help="the program")
    arguments = parser.parse_args()
    for manifest in arguments.manifests:
        print(Study(manifest, arguments).run(), flush=True)


if __name__ == "__main__":
    main()
