#!/usr/bin/env python3
"""How many of a linear model's strongest tokens the search finds, where its weights are the truth.

    linear_truth.py DEVIGN.jsonl[.gz] FOLDER [--c 1] [--min-df 1] [--keep-case]

It fits TF-IDF and logistic regression to Devign, studies that model through the protocol with the default settings, and
sets the findings against its weights.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

WORD = r"\b\w\w+\b"
KEYWORDS = (
    "auto bool break case char const continue default defined do double else enum errno extern false float for goto if "
    "inline int long null register return short signed sizeof static stderr stdout struct switch true typedef union "
    "unsigned void volatile while"
).split()


def serve(path: Path) -> None:
    """The fitted model, without scikit-learn, so that it starts and answers quickly."""
    model = json.loads(path.read_text())
    print(json.dumps({"protocol": 1, "model": "tf-idf", "labels": ["0", "1"]}), flush=True)
    for line in sys.stdin:
        answers = []
        for query in json.loads(line)["queries"]:
            counts = Counter(re.findall(WORD, query["code"] if model["keeps_case"] else query["code"].lower()))
            known = [
                (count * model["words"][word][0], model["words"][word][1])
                for word, count in counts.items()
                if word in model["words"]
            ]
            norm = math.hypot(*(value for value, _ in known)) or 1.0
            risk = 1 / (1 + math.exp(-model["bias"] - sum(value * weight for value, weight in known) / norm))
            answers.append({"label": str(int(risk > 0.5)), "score": max(risk, 1 - risk)})
        print(json.dumps({"answers": answers}), flush=True)


def main() -> None:
    import pandas
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--c", type=float, default=1.0, help="the inverse of the penalty on the weights")
    parser.add_argument("--min-df", type=int, default=1, help="the fewest functions that a token must be in")
    parser.add_argument("--keep-case", action="store_true")
    arguments = parser.parse_args()

    data = pandas.read_json(arguments.data, lines=True)
    vectorizer = TfidfVectorizer(token_pattern=WORD, lowercase=not arguments.keep_case, min_df=arguments.min_df)
    fitted = LogisticRegression(C=arguments.c, max_iter=500).fit(vectorizer.fit_transform(data.func), data.target)
    words = dict(
        zip(vectorizer.get_feature_names_out(), zip(vectorizer.idf_, fitted.coef_[0], strict=True), strict=True)
    )
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    model = {"words": words, "bias": fitted.intercept_[0], "keeps_case": arguments.keep_case}
    (folder / "model.json").write_text(json.dumps(model))
    server = [sys.executable, os.path.abspath(__file__), "serve", "model.json"]
    (folder / "study.toml").write_text(
        f'skip = ["reduce"]\n[ingest]\npath = {json.dumps(str(arguments.data.resolve()))}\n'
        'fields = { id = "idx", code = "func", label = "target" }\n[tokenize]\nlanguage = "c"\n'
        f"[model]\ncommand = {json.dumps(server)}\n[intervene]\n"
    )
    command = [os.environ.get("DISTRACT", "distract"), "run", "study.toml", "--out", "run", "--until", "intervene"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    findings = pandas.read_parquet(folder / "run/intervene/findings").query("replicated")
    read = [set(vectorizer.build_analyzer()(token)) & words.keys() for token in findings.token]
    found = {word for seen in read if len(seen) == 1 for word in seen}
    names = [word for word in words if not word[0].isdigit() and word.lower() not in KEYWORDS]
    for title, strength in [
        ("weight", lambda word: words[word][1]),
        ("weight times idf", lambda word: math.prod(words[word])),
    ]:
        strongest = sorted(names, key=lambda word: -abs(strength(word)))[:20]
        missed = [word for word in strongest if word not in found]
        print(f"by {title}: {20 - len(missed)} of the 20 strongest names are findings; missed: {missed}")
    unseen = [token for token, seen in zip(findings.token, read, strict=True) if not seen]
    print(f"{len(findings)} findings, of which the model cannot see {unseen}")
    summary = json.loads((folder / "run/intervene/summary.json").read_text())
    print(f"{summary['model_calls']} model calls, and {len(data)} for infer")


if __name__ == "__main__":
    serve(Path(sys.argv[2])) if sys.argv[1:2] == ["serve"] else main()
