"""The vulnerability detectors: token embeddings, a GRU or a convolution, max-pooling and a dense head."""

import numpy as np
import torch
import torch.nn.functional as F
from encoded import Encoded, Record, table_rows
from loop import Batch, Network
from torch import Tensor, nn

BATCH_TOKENS = 6000
# May fill a batch's shorter rows for the convolution. The id 0 is that of an unknown token.
FILLER = -1


class Detector(Network):
    def __init__(self, config: Record, vocabulary: Record) -> None:
        super().__init__()
        sizes = config["sizes"]
        self.symbols = ["", *vocabulary["tokens"]["symbols"]]
        self.embed = nn.Embedding(table_rows(vocabulary, "tokens"), sizes["embedding"])
        self.encoder: nn.Module
        if config["architecture"] == "vuln-rnn":
            self.encoder = nn.GRU(sizes["embedding"], sizes["hidden"], sizes["layers"], batch_first=True)
        else:
            self.encoder = nn.Conv1d(sizes["embedding"], sizes["hidden"], sizes["kernel"], padding=sizes["kernel"] // 2)
        self.dense = nn.Linear(sizes["hidden"], sizes["dense"])
        self.head = nn.Linear(sizes["dense"], 2)
        # Only for training the GRU: whether a write is unsafe, and the number last stored in a variable just named.
        self.tutor = nn.Linear(sizes["hidden"], 2)

        self.numbers = np.array([int(symbol) if symbol.isdigit() else np.nan for symbol in self.symbols]) / 30 - 1.65
        with torch.no_grad():
            # Numbers start on a line, in order, and characters at one point, since their values never matter.
            is_number = torch.from_numpy(~np.isnan(self.numbers))
            direction = torch.randn(2, sizes["embedding"])
            values = torch.from_numpy(self.numbers).float()[is_number, None]
            self.embed.weight[: len(self.symbols)][is_number] = 0.7 * (direction[0] + values * direction[1])
            self.embed.weight[: len(self.symbols)][self.starting("'")] = torch.randn(sizes["embedding"])
            if isinstance(self.encoder, nn.GRU):
                # Update gates start with memories of 1 to 60 tokens.
                gate = self.encoder.get_parameter("bias_hh_l0").view(3, -1)[1]
                gate.copy_(torch.empty_like(gate).uniform_(0, 4))

    def starting(self, prefix: str) -> np.ndarray:
        return np.array([symbol.startswith(prefix) for symbol in self.symbols])

    def states(self, tokens: Tensor) -> Tensor:
        if isinstance(self.encoder, nn.GRU):
            return self.encoder(self.embed(tokens))[0]
        is_real = (tokens != FILLER)[..., None]
        embedded = self.embed(tokens.clamp(min=0)) * is_real
        # No state is negative, so one that is zero is never the largest.
        return F.relu(self.encoder(embedded.transpose(1, 2))).transpose(1, 2) * is_real

    def classify(self, states: Tensor) -> Tensor:
        return self.head(F.relu(self.dense(states.max(1).values)))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.classify(self.states(tokens))

    def plan(self, data: Encoded, random: np.random.Generator) -> list[np.ndarray]:
        """Every safe file and as many vulnerable ones, since the aim is balanced accuracy."""
        is_vulnerable = np.array([any(writes) for writes in data.labels])
        safe = np.flatnonzero(~is_vulnerable)
        records = np.concatenate([safe, random.choice(np.flatnonzero(is_vulnerable), len(safe), replace=False)])
        batches = data.by_length(BATCH_TOKENS, random.permutation(records))
        return [batches[index] for index in random.permutation(len(batches)) if len(batches[index]) >= 8]

    def batch(self, data: Encoded, records: np.ndarray, random: np.random.Generator) -> Batch:
        tokens = data.stacked(records)[..., 0]
        # Renaming the variables gives another file with the same label.
        entities = np.flatnonzero(self.starting("entity_"))
        renamed = np.tile(np.arange(len(self.symbols)), (len(records), 1))
        renamed[:, entities] = random.permuted(renamed[:, entities], axis=1)
        tokens = np.take_along_axis(renamed, tokens, 1)

        unsafe = np.full(tokens.shape, np.nan, np.float32)
        unsafe[self.starting("'")[tokens]] = [write for record in records for write in data.labels[record]]
        stored = np.full(tokens.shape, np.nan, np.float32)
        memory = np.full(renamed.shape, np.nan)
        files = np.arange(len(records))
        is_entity = self.starting("entity_")[tokens]
        is_store = (self.starting("=") | self.starting("["))[tokens]
        for position in range(tokens.shape[1] - 2):
            number = self.numbers[tokens[:, position + 2]]
            stores = is_entity[:, position] & is_store[:, position + 1] & ~np.isnan(number)
            stored[:, position + 1] = np.where(stores, np.nan, memory[files, tokens[:, position]])
            memory[files[stores], tokens[stores, position]] = number[stores]
        label = np.array([any(data.labels[record]) for record in records], np.int64)
        return self.placed(tokens=tokens, label=label, unsafe=unsafe, stored=stored)

    def loss(self, batch: Batch) -> Tensor:
        states = self.states(batch["tokens"])
        loss = F.cross_entropy(self.classify(states), batch["label"])
        if not isinstance(self.encoder, nn.GRU):
            return loss
        unsafe, stored = self.tutor(states).unbind(-1)
        writes = ~batch["unsafe"].isnan()
        uses = ~batch["stored"].isnan()
        loss = loss + 2 * F.binary_cross_entropy_with_logits(4 * unsafe[writes], batch["unsafe"][writes])
        return loss + 2 * F.smooth_l1_loss(2 * stored[uses], batch["stored"][uses], beta=0.2)

    def evaluate(self, data: Encoded) -> dict[str, float]:
        predicted = np.full(len(data.labels), -1)
        for records in data.by_length(30_000):
            predicted[records] = self(**self.placed(tokens=data.stacked(records)[..., 0])).argmax(1).cpu().numpy()
        labels = np.array([any(writes) for writes in data.labels])
        recalls = [float(np.mean(predicted[labels == label] == label)) for label in (0, 1)]
        return {"balanced accuracy": sum(recalls) / 2, "safe": recalls[0], "vulnerable": recalls[1]}
