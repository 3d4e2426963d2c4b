#!/usr/bin/env python3
"""Works out five of an audit's scores again in transformers, for a chat model that is asked a question.

    audit_in_transformers.py RUN_DIR

RUN_DIR is a finished run of a manifest such as pipelines/sven-audit.toml. The five are the worst cases that fell most.
"""

import json
import sys
from pathlib import Path

import pandas
import torch
import transformers

TOLERANCE = 1e-4


def main() -> None:
    run = Path(sys.argv[1])
    settings = json.loads((run / "run.json").read_text())["manifest"]["model"]
    # The class that SmolLM2 names would drop its tokenizer's splitting of digits.
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(settings["source"])
    model = transformers.AutoModelForCausalLM.from_pretrained(settings["source"], dtype=torch.float32)
    words = [word for (word,) in tokenizer(settings["labels"], add_special_tokens=False)["input_ids"]]
    differences = []
    for row in pandas.read_parquet(run / "audit/programs").nlargest(5, "fall").to_dict("records"):
        turns = [{"role": "user", "content": settings["template"].replace("{code}", row["code"])}]
        prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt", return_dict=True)
        with torch.no_grad():
            shares = model(**prompt).logits[0, -1, words].double().softmax(0)
        theirs = float(shares[settings["labels"].index(row["label"])])
        print(f"{row['sample_id']}: {row['label']} {row['score']:.6f} here, and {theirs:.6f} in transformers")
        differences.append(abs(theirs - row["score"]))
    if len(differences) < 5 or max(differences) > TOLERANCE:
        sys.exit(f"five scores should agree within {TOLERANCE}")


if __name__ == "__main__":
    main()
