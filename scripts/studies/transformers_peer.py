#!/usr/bin/env python3
"""GPT-2 or Flan-T5 through transformers, as a model.command that answers as distract's own back end does.

It is the peer of against_transformers.py, and notes in a file the time that it spends on answering.
"""

import argparse
import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import torch
import transformers

Query = dict[str, Any]
Answer = tuple[str, float, float | None]
BATCH_SUBWORDS = 1024
BROKEN = "\ufffd"


def batches(lengths: list[int], is_batched: bool) -> list[list[int]]:
    """Inputs of about the same length go together, so that little of a batch is padding."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        last = groups[-1] if groups and is_batched else []
        if last and length <= 1.3 * lengths[last[0]] and (len(last) + 1) * length <= BATCH_SUBWORDS:
            last.append(index)
        else:
            groups.append([index])
    return groups


class Chooser:
    """An encoder-decoder that answers with one of some words, each of one subword. A call costs one pass."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(settings["source"])
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(settings["source"])
        self.template = settings["template"]
        self.labels = settings["labels"]
        self.words = [word for (word,) in self.tokenizer(self.labels, add_special_tokens=False)["input_ids"]]

    def answer(self, queries: list[Query], prompts: list[list[int]]) -> list[Answer]:
        batch = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        start = torch.full((len(prompts), 1), self.model.config.decoder_start_token_id)
        logits = self.model(**batch, decoder_input_ids=start, use_cache=False).logits[:, 0, self.words]
        answers = []
        for query, shares in zip(queries, logits.double().softmax(1).tolist(), strict=True):
            scores = dict(zip(self.labels, shares, strict=True))
            label = max(scores, key=scores.__getitem__)
            answers.append((label, scores[label], scores.get(query.get("target"))))
        return answers


class Completer:
    """A decoder. An original is generated, and a candidate costs one pass, with logits only where they are read."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(settings["source"], padding_side="left")
        self.tokenizer.pad_token = self.tokenizer.eos_token
        self.model = transformers.AutoModelForCausalLM.from_pretrained(settings["source"])
        self.template = "{code}"
        self.labels = None
        self.length = settings["max_new_tokens"]

    def answer(self, queries: list[Query], prompts: list[list[int]]) -> list[Answer]:
        answers: dict[int, Answer] = {}
        target_scores: dict[int, float] = {}
        drafts = {
            index: self.tokenizer.encode(query["target"]) for index, query in enumerate(queries) if query.get("target")
        }
        checked = self.force([prompts[index] for index in drafts], list(drafts.values())) if drafts else []
        for (index, draft), logs in zip(drafts.items(), checked, strict=True):
            if len(draft) == self.length:
                target_scores[index] = float(logs[range(self.length), draft].mean().exp())
            ids = logs.argmax(1).tolist()
            agreed = next((place for place, each in enumerate(ids) if draft[place : place + 1] != [each]), len(ids))
            if found := self.conclude(ids[: agreed + 1], logs, queries[index].get("target"), target_scores.get(index)):
                answers[index] = found
        if rest := [index for index in range(len(queries)) if index not in answers]:
            for index, logs in zip(rest, self.generate([prompts[index] for index in rest]), strict=True):
                found = self.conclude(
                    logs.argmax(1).tolist(), logs, queries[index].get("target"), target_scores.get(index)
                )
                assert found, "a completion of the full length has ended"
                answers[index] = found
        return [answers[index] for index in range(len(queries))]

    def force(self, prompts: list[list[int]], drafts: list[list[int]]) -> list[torch.Tensor]:
        """The log-probabilities after each prompt, and after each subword of its draft."""
        rows = [torch.tensor(prompt + draft[: self.length - 1]) for prompt, draft in zip(prompts, drafts, strict=True)]
        # Padding on the right needs no mask.
        hidden = self.model.base_model(torch.nn.utils.rnn.pad_sequence(rows, batch_first=True), use_cache=False)[0]
        read = [states[len(prompt) - 1 : len(row)] for states, prompt, row in zip(hidden, prompts, rows, strict=True)]
        return list(self.model.lm_head(torch.cat(read)).log_softmax(1).split([len(states) for states in read]))

    def generate(self, prompts: list[list[int]]) -> torch.Tensor:
        batch = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        options = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}
        output = self.model.generate(**batch, max_new_tokens=self.length, **options)
        return torch.stack(output.logits, 1).log_softmax(2)

    def conclude(
        self, ids: list[int], logs: torch.Tensor, target: str | None, target_score: float | None
    ) -> Answer | None:
        """The answer, if these subwords end the completion or can no longer spell the target."""
        end = self.tokenizer.eos_token_id
        for count in range(1, len(ids) + 1):
            written = [each for each in ids[:count] if each != end]
            label = self.tokenizer.decode(written, clean_up_tokenization_spaces=False)
            is_lost = target is not None and BROKEN not in target and not target.startswith(label.rstrip(BROKEN))
            if is_lost or ids[count - 1] == end or count == self.length:
                score = float(logs[range(count), ids[:count]].mean().exp())
                label += f" {written}" if BROKEN in label else ""
                return label, score, score if label == target else target_score
        return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("way", choices=["serial", "batched"])
    parser.add_argument("settings", type=json.loads, help="the manifest's [model] section, as JSON")
    parser.add_argument("tally", type=Path, help="the file for the calls and the seconds")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    sys.path.append(str(Path(__file__).resolve().parents[1] / "adapters"))
    protocol = importlib.import_module("distract_model")
    torch.set_num_threads(arguments.threads)
    peer = Chooser(arguments.settings) if "labels" in arguments.settings else Completer(arguments.settings)
    tally = {"calls": 0, "seconds": 0.0}

    @torch.inference_mode()
    def predict(queries: list[Query]) -> list[Any]:
        start = time.perf_counter()
        prompts = peer.tokenizer([peer.template.replace("{code}", query["code"]) for query in queries])["input_ids"]
        answers = {index: protocol.Invalid("no subwords") for index, prompt in enumerate(prompts) if not prompt}
        for group in batches([len(prompt) for prompt in prompts], arguments.way == "batched"):
            if group[0] not in answers:
                given = peer.answer([queries[index] for index in group], [prompts[index] for index in group])
                answers |= dict(zip(group, given, strict=True))
        tally["calls"] += len(queries)
        tally["seconds"] += time.perf_counter() - start
        arguments.tally.write_text(json.dumps(tally))
        return [answers[index] for index in range(len(queries))]

    # The first pass reads the weights from the disk, which is loading.
    predict([{"code": "int a;"}])
    tally.update(calls=0, seconds=0.0)
    protocol.serve_batches(predict, arguments.settings["source"], peer.labels)


if __name__ == "__main__":
    main()
