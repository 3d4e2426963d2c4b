"""A transformers classifier that is already loaded, as a function. It stays on its device, and is left as it was."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distract._function import Function, Invalid
from distract._loading import check_loaded_whole
from distract.errors import ManifestError, ModelError

# transformers' stand-in for "no limit" is far above this.
_LONGEST_WINDOW = 10**9
# The weights are known by their digest, so these need only catch what changes around them, such as a hook.
_TOLERANCE = 1e-4
_HALF_PRECISION_TOLERANCE = 0.05
# What sentence-transformers leaves in the config of a model that was trained on pairs.
_CROSS_ENCODER_KEYS = ("sentence_transformers", "sbert_ce_default_activation_function")

_Queries = list[str | None]


def is_pipeline(model: Any) -> bool:
    return _inherits(model, "Pipeline")


def is_network(model: Any) -> bool:
    """It goes by the attributes, so that a model that is wrapped by PEFT or compiled counts too."""
    return hasattr(getattr(model, "config", None), "id2label") and hasattr(model, "state_dict")


def _inherits(value: Any, name: str) -> bool:
    """Without importing transformers, which takes seconds and need not be installed."""
    return any(kind.__name__ == name and kind.__module__.startswith("transformers.") for kind in type(value).__mro__)


def as_function(model: Any, tokenizer: Any, version: str | None, batch_size: int, is_query_meant: bool) -> Function:
    classifier = _Pipeline(model) if is_pipeline(model) else _Classifier(model, tokenizer)
    network = classifier.network
    classifier.reads_pairs = is_query_meant or any(hasattr(network.config, key) for key in _CROSS_ENCODER_KEYS)
    # A network with no head is refused later, as no classifier.
    if getattr(network, "base_model", None) is not network:
        check_loaded_whole(network)
    is_half = any(weights.element_size() < 4 for weights in network.parameters())
    digest = classifier.digest()
    return Function(
        name=type(network).__name__,
        predict=classifier.predict,
        subwords=classifier.subwords,
        version=digest if version is None else f"{version} {digest}",
        batch_size=batch_size if classifier.can_pad() else 1,
        tolerance=_HALF_PRECISION_TOLERANCE if is_half else _TOLERANCE,
        classes=classifier.classes,
        max_length=classifier.window(),
    )


class _Classifier:
    """A sequence classifier over the code, or over the pair of query and code where a sample has a query."""

    reads_pairs = False

    def __init__(self, network: Any, tokenizer: Any) -> None:
        if not _inherits(tokenizer, "PreTrainedTokenizerBase"):
            raise ManifestError("a transformers model needs its tokenizer, loaded too; pass it as tokenizer=")
        self.network = network
        self.tokenizer = tokenizer
        self.config = network.config
        if self.config.problem_type == "regression":
            raise ManifestError(
                "the model's problem_type is regression, so its outputs are not logits of classes; if it was trained "
                "as a classifier all the same, set model.config.problem_type = None"
            )
        names = [str(self.config.id2label[index]) for index in range(self.config.num_labels)]
        # One logit is a sigmoid, and stands for two labels.
        self.classes = ["0", "1"] if len(names) == 1 else names

    def window(self) -> int | None:
        # RoBERTa's first two positions are never used.
        unused = 2 if "roberta" in self.config.model_type else 0
        positions = getattr(self.config, "max_position_embeddings", math.inf) - unused
        window = min(self.tokenizer.model_max_length, positions)
        return int(window) if window < _LONGEST_WINDOW else None

    def can_pad(self) -> bool:
        """A decoder finds an input's end by the config's padding id. Padding on the left moves every subword."""
        padding = getattr(self.config, "pad_token_id", None)
        return padding is not None and padding == self.tokenizer.pad_token_id and self.tokenizer.padding_side == "right"

    def digest(self) -> str:
        import torch

        # A PEFT model holds the weights of all its adapters, whichever of them is on.
        layers = [layer for layer in self.network.modules() if hasattr(layer, "adapter_layer_names")]
        adapters = [
            (layer.active_adapters, layer.disable_adapters, getattr(layer, "scaling", None)) for layer in layers
        ]
        hasher = hashlib.sha256(repr((sorted(self.tokenizer.get_vocab().items()), self.classes, adapters)).encode())
        for weights in self.network.state_dict().values():
            # Weights that are offloaded to a disk have no values here.
            if isinstance(weights, torch.Tensor) and not weights.is_meta:
                hasher.update(weights.cpu().reshape(-1).contiguous().view(torch.uint8).numpy())
        return hasher.hexdigest()[:16]

    def subwords(self, programs: list[str], queries: _Queries) -> list[int]:
        return [len(self._encode(code, query)["input_ids"]) for code, query in zip(programs, queries, strict=True)]

    def predict(self, programs: list[str], queries: _Queries) -> list[dict[str, float] | Invalid]:
        # Without special tokens, a blank program has no subwords, and no network can read that.
        readable = [
            index
            for index, code in enumerate(programs)
            if code.strip() or self._encode(code, queries[index])["input_ids"]
        ]
        results: list[dict[str, float] | Invalid] = [Invalid("no subwords")] * len(programs)
        if readable:
            with _evaluating(self.network):
                rows = self._scores([programs[index] for index in readable], [queries[index] for index in readable])
            for index, row in zip(readable, rows, strict=True):
                results[index] = dict(zip(self.classes, [1.0 - row[0], row[0]] if len(row) == 1 else row, strict=True))
        return results

    def _encode(self, code: str, query: str | None) -> dict[str, list[int]]:
        if query is not None and not self.reads_pairs:
            raise ManifestError(
                "the data has a query, and nothing says that the model was trained to read one with the code; if it "
                'was, name that column, as in fields={"query": "query"}, and if not, drop the column'
            )
        texts = [code] if query is None else [query, code]
        # As a batch of one, because transformers takes a lone empty second text for none.
        encoded = self.tokenizer(*([text] for text in texts), verbose=False)
        return {name: rows[0] for name, rows in encoded.items()}

    def _scores(self, programs: list[str], queries: _Queries) -> list[list[float]]:
        """For each program, the probability of each of the head's outputs."""
        inputs = [self._encode(code, query) for code, query in zip(programs, queries, strict=True)]
        batch = self.tokenizer.pad(inputs, padding=len(inputs) > 1, return_tensors="pt", verbose=False)
        logits = getattr(self.network(**batch.to(self.network.device), return_dict=True), "logits", None)
        if logits is None or tuple(logits.shape) != (len(inputs), self.config.num_labels):
            raise ModelError(
                f"{type(self.network).__name__} is not a sequence classifier; load it with "
                "AutoModelForSequenceClassification, or pass a function or its folder as the model"
            )
        logits = logits.cpu().double()
        is_sigmoid = self.config.num_labels == 1 or self.config.problem_type == "multi_label_classification"
        return (logits.sigmoid() if is_sigmoid else logits.softmax(dim=1)).tolist()


class _Pipeline(_Classifier):
    """The pipeline itself is asked, so that its own settings and steps apply."""

    def __init__(self, pipeline: Any) -> None:
        if not _inherits(pipeline, "TextClassificationPipeline"):
            raise ManifestError(
                f'a pipeline must be for "text-classification", and this one is for "{pipeline.task}"; pass a '
                "function or the model's folder instead"
            )
        super().__init__(pipeline.model, pipeline.tokenizer)
        self.pipeline = pipeline

    def window(self) -> int | None:
        # A pipeline that was made with max_length would truncate a longer program. No public attribute tells.
        return self.pipeline._preprocess_params.get("max_length") or super().window()

    def _scores(self, programs: list[str], queries: _Queries) -> list[list[float]]:
        inputs = [
            code if query is None else {"text": query, "text_pair": code}
            for code, query in zip(programs, queries, strict=True)
        ]
        rows = []
        for ranking in self.pipeline(inputs, top_k=None, batch_size=len(inputs)):
            scores = {item["label"]: item["score"] for item in ranking}
            rows.append([scores[self.config.id2label[index]] for index in range(self.config.num_labels)])
        return rows


@contextmanager
def _evaluating(network: Any) -> Iterator[None]:
    """Turns off dropout and gradients for a while. A model that has just been trained still has them on."""
    import torch

    training = [module for module in network.modules() if module.training]
    try:
        for module in training:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True
