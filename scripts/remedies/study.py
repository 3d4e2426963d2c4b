#!/usr/bin/env python3
"""Applies each remedy to a published model, searches the result afresh, and prints what that bought.

    scripts/remedies/study.py pipelines/devign.toml pipelines/clones.toml --out runs/remedies --device cuda --workers 8

docs/remedies.md describes the design. The same command resumes, and refuses a folder that other settings have filled.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pandas
from outcomes import OldFindings, outcomes
from table import FINDINGS, ORIGINAL, RANDOM_NAMES, table

PRESETS = ["compressor-defect", "compressor-clone"]
LEARNING_RATE = 1e-4
COPIES = 8
"""Of each training program, in each arm that has edits."""
OLD_FINDINGS = 3
"""For each direction."""
EDITS = 'intervene.edits=["insert", "rename"]'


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

        self.distract("run", [], "--until", "ingest", "--out", self.folder / "dataset")
        model = json.loads((self.folder / "dataset/run.json").read_text())["manifest"]["model"]
        if model["preset"] not in PRESETS:
            raise SystemExit(f"the study needs a model whose preset is one of {PRESETS}; {manifest} has another")
        self.preset = model["preset"]
        self.has_two_programs = self.preset == "compressor-clone"
        self.weights = self.local(model["source"], "original.bin")
        self.tokenizer = self.local(model["tokenizer"], "tokenizer.json")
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

    def local(self, source: str, name: str) -> Path:
        if "://" in source:
            urllib.request.urlretrieve(source, self.folder / name)
            return self.folder / name
        return Path(source)

    def split(self) -> tuple[Path, Path]:
        """Half of the groups give the findings and train the models. The others are used only to judge them."""
        samples = pandas.read_parquet(self.folder / "dataset/ingest/samples").rename(columns={"sample_id": "id"})
        samples = samples.assign(group=samples.group.fillna(samples.id))[["id", "code", "query", "label", "group"]]
        is_training = samples.group.map(digest) < "8"
        training, evaluation = samples[is_training], samples[~is_training]
        if self.has_two_programs:
            # Pairs are few, and each is as good a pair the other way round.
            mirrored = training.assign(id=training.id + "-mirrored", code=training["query"], query=training.code)
            training = pandas.concat([training, mirrored.assign(group=mirrored.code.map(digest))])
        unspaced = [part.code.str.replace(r"\s", "", regex=True) for part in (training, evaluation)]
        training = training[~unspaced[0].isin(unspaced[1])]
        return save(training, self.folder / "training.jsonl"), save(evaluation, self.folder / "evaluation.jsonl")

    @staticmethod
    def reading(dataset: Path) -> list[str]:
        return [f"ingest.path={dataset}", "ingest.fields=", "ingest.format=", "ingest.sha256=", "ingest.sample="]

    def search(self, name: str, dataset: Path, settings: list[str]) -> Path:
        every_sample = f"intervene.samples={sys.maxsize}"
        run = self.folder / "runs" / name
        self.distract(
            "run", [*self.reading(dataset), EDITS, every_sample, *settings], "--until=intervene", "--out", run
        )
        return run

    def rewrite(self, remedy: str, *flags: object) -> Path:
        path = self.folder / f"{remedy}.jsonl"
        self.distract("rewrite", self.reading(self.training), "--remedy", remedy, "--to", path, *flags)
        return path

    def arms(self, discovery: Path, findings: pandas.DataFrame) -> list[Arm]:
        augmented = self.rewrite("augment", "--findings", discovery, "--copies", COPIES)
        copies = pandas.read_json(augmented, lines=True, dtype=False).dropna(subset="source_id")
        is_control = copies.copy_is_control.astype(bool)
        # Comments are the edit that no model may see in training. A control follows its finding's copy.
        is_comment = ~is_control & copies.copy_token.isin(findings.token[findings.category == "comment"])
        copies = copies[~(is_comment | is_comment.shift(fill_value=False))]
        normalising = ("model.remedy=normalise",)
        trained = [
            ("train: no edits", (), self.training),
            (RANDOM_NAMES, (), save(copies[is_control[copies.index]], self.folder / "random-names.jsonl")),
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
        weights = self.folder / "models" / f"{name}.bin"
        if not weights.exists():
            unfinished = weights.with_suffix(".unfinished")
            unfinished.unlink(missing_ok=True)
            flags = {
                "model": self.weights,
                "preset": self.preset,
                "tokenizer": self.tokenizer,
                "to": unfinished,
                "steps": self.arguments.steps,
                "learning-rate": LEARNING_RATE,
                "seed": arm.seed,
                "device": self.arguments.device,
                **({"query": "query"} if self.has_two_programs else {}),
            }
            script = Path(__file__).with_name("retrain.py")
            self.call(sys.executable, script, self.training, arm.rewritten, *(f"--{k}={v}" for k, v in flags.items()))
            unfinished.rename(weights)
        return weights

    def judge(self, arm: Arm, old: OldFindings) -> pandas.DataFrame:
        name = "-".join([*filter(str.isalpha, arm.name.replace(":", "").replace(",", "").split()), str(arm.seed)])
        suspects = [*old.names, *(f"// {name}" for name in old.names)]
        settings = [*arm.remedy, f"intervene.also={json.dumps(suspects)}"]
        if arm.rewritten:
            settings += [f"model.source={self.retrain(arm, name)}", "model.sha256="]
        programs = outcomes(self.search(name, self.evaluation, settings), old)
        print(f"{self.manifest.stem}: {name} is judged", file=sys.stderr, flush=True)
        return programs.assign(arm=arm.name, seed=arm.seed)

    def run(self) -> str:
        discovery = self.search("discovery", self.training, [])
        findings = pandas.read_parquet(discovery / "intervene/findings").query("replicated").sort_values("rank")
        strongest = findings[findings.is_name].groupby("toward").head(OLD_FINDINGS)
        if strongest.empty:
            raise SystemExit(f"no name is replicated in {discovery}, so there is nothing to remedy")
        old = OldFindings(set(zip(strongest.edit, strongest.token, strict=True)))
        with ThreadPoolExecutor(self.arguments.workers) as workers:
            programs = pandas.concat(workers.map(lambda arm: self.judge(arm, old), self.arms(discovery, findings)))
        programs.to_csv(self.folder / "programs.csv", index=False)
        found = f"The first search replicated {len(findings)} findings. The old ones are of {', '.join(old.names)}.\n"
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
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--distract", default="distract", help="the program")
    arguments = parser.parse_args()
    for manifest in arguments.manifests:
        print(Study(manifest, arguments).run(), flush=True)


if __name__ == "__main__":
    main()
