"""The training loop that all models share: seeded, resumable, and budgeted in steps."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from encoded import Encoded
from torch import Tensor, nn

Batch = dict[str, Tensor]
WARM_UP_STEPS = 60
CHECKPOINTS = 4


class Network(nn.Module):
    """An architecture, with the way in which it is fed and judged."""

    def plan(self, data: Encoded, random: np.random.Generator) -> list[np.ndarray]:
        """The records of each batch of one epoch."""
        raise NotImplementedError

    def batch(self, data: Encoded, records: np.ndarray, random: np.random.Generator) -> Batch:
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def evaluate(self, data: Encoded) -> dict[str, float]:
        """Figures on a split. The first chooses the checkpoint."""
        raise NotImplementedError

    def placed(self, **arrays: np.ndarray) -> Batch:
        device = next(self.parameters()).device
        return {name: torch.from_numpy(np.ascontiguousarray(array)).to(device) for name, array in arrays.items()}


@dataclass(frozen=True)
class Schedule:
    steps: int
    matrix_rate: float
    other_rate: float

    def factor(self, step: int) -> float:
        """A short warm-up, a plateau, and a linear fall over the last 60%."""
        return min((step + 1) / WARM_UP_STEPS, 1.0, (self.steps - step) / (0.6 * self.steps))


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates. PyTorch's own works in bfloat16, which most CPUs emulate slowly."""

    def __init__(self, matrices: list[nn.Parameter], rate: float) -> None:
        super().__init__(matrices, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        rate = self.param_groups[0]["lr"]
        for matrix in self.param_groups[0]["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix)).lerp_(matrix.grad, 0.08)
            update = matrix.grad.lerp(momentum, 0.92).flatten(1)
            rows, columns = update.shape
            update = update.T if rows > columns else update
            update = update / (update.norm() + 1e-12)
            for _ in range(5):
                gram = update @ update.T
                update = torch.addmm(
                    update, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445
                )
            update = update.T if rows > columns else update
            matrix.mul_(1 - 0.02 * rate).sub_(update.reshape(matrix.shape), alpha=rate * max(1, rows / columns) ** 0.5)


def epochs(network: Network, data: Encoded, seed: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    while True:
        yield from network.plan(data, random)


def fit(network: Network, train: Encoded, valid: Encoded, schedule: Schedule, seed: int, checkpoint: Path) -> None:
    """Trains from the checkpoint if there is one, and leaves the network with the weights that validated best."""
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        is_hidden = parameter.dim() > 1 and min(parameter.shape[:2]) > 8 and not name.startswith(("embed", "names"))
        (matrices if is_hidden else others).append(parameter)
    optimisers = [
        Muon(matrices, schedule.matrix_rate),
        torch.optim.AdamW(others, schedule.other_rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
    ]
    state: dict[str, Any] = {"step": 0, "best": -1.0}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu")
        network.load_state_dict(state["weights"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

    losses = []
    for step, records in zip(range(schedule.steps), epochs(network, train, seed), strict=False):
        if step < state["step"]:
            continue
        torch.manual_seed(seed * 1_000_003 + step)
        for optimiser, rate in zip(optimisers, (schedule.matrix_rate, schedule.other_rate), strict=True):
            optimiser.param_groups[0]["lr"] = rate * schedule.factor(step)
        network.train().zero_grad()
        loss = network.loss(network.batch(train, records, np.random.default_rng([seed, step])))
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % 100 == 0:
            print(f"step {step + 1}: loss {np.mean(losses[-100:]):.4f}, {time.process_time():.0f} CPU s", flush=True)
        if (step + 1) % max(1, schedule.steps // CHECKPOINTS) == 0 or step + 1 == schedule.steps:
            with torch.no_grad():
                figures = network.eval().evaluate(valid)
            print(f"step {step + 1}: validation {figures}", flush=True)
            weights = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            if (figure := next(iter(figures.values()))) >= state["best"]:
                state.update(best=figure, best_weights=weights)
            state.update(step=step + 1, weights=weights, optimisers=[each.state_dict() for each in optimisers])
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
    network.load_state_dict(state["best_weights"])
