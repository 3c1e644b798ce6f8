"""Ghosh's two networks, each with four hidden layers. They need the extra `networks`."""

from itertools import pairwise

import numpy as np

from askwho._util.arrays import Array
from askwho.community.models.inputs import ClassifierInputs, Scorer
from askwho.errors import InputError

try:
    import torch
    from torch import nn
except ImportError:
    raise InputError("the networks need PyTorch: in askwho's folder, run pip install '.[networks]'") from None

WIDTHS = (64, 32, 16, 8)
DROPOUT = 0.05
MAX_EPOCHS = 200
PATIENCE = 3
BATCH = 128
OPTIMISERS = {"adam": torch.optim.Adam, "rmsprop": torch.optim.RMSprop}


class TextNetwork(nn.Module):
    """An MLP over the concatenated word vectors, or an LSTM over their sequence, followed by dense layers."""

    def __init__(self, kind: str, inputs: ClassifierInputs) -> None:
        super().__init__()
        self.vectors = torch.tensor(inputs.vectors, dtype=torch.float32)
        features, words, width = inputs.features.shape[1], inputs.sequences.shape[1], inputs.vectors.shape[1]
        self.is_recurrent = kind == "lstm"
        if self.is_recurrent:
            self.first: nn.Module = nn.LSTM(width + features, WIDTHS[0], batch_first=True)
        else:
            self.first = nn.Sequential(nn.Linear(words * width + features, WIDTHS[0]), nn.Tanh())
        layers = [(nn.Dropout(DROPOUT), nn.Linear(*sizes), nn.ReLU()) for sizes in pairwise(WIDTHS)]
        self.rest = nn.Sequential(*(part for layer in layers for part in layer), nn.Linear(WIDTHS[-1], 1))

    def forward(self, features: torch.Tensor, sequences: torch.Tensor) -> torch.Tensor:
        if not self.is_recurrent:
            return self.rest(self.first(torch.cat([self.vectors[sequences].flatten(1), features], 1)))[:, 0]
        # Every step also sees the features. A text without words is one step of padding.
        lengths = (sequences > 0).sum(1).clamp(min=1)
        words = self.vectors[nn.functional.pad(sequences, (0, 1))[:, : int(lengths.max())]]
        states, _ = self.first(torch.cat([words, features[:, None].expand(-1, words.shape[1], -1)], 2))
        return self.rest(states[torch.arange(len(lengths)), lengths - 1])[:, 0]


def train_network(kind: str, inputs: ClassifierInputs, labels: Array, optimiser: str, seed: int) -> Scorer:
    """Minimise binary cross-entropy, with early stopping on a held-out tenth, and return the scorer."""
    # Such small layers gain nothing from threads, and stall with them on a busy machine.
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network, targets = TextNetwork(kind, inputs), torch.tensor(labels, dtype=torch.float32)
    steps = OPTIMISERS[optimiser](network.parameters(), lr=1e-3)

    def logits(given: ClassifierInputs) -> torch.Tensor:
        return network(torch.tensor(given.features, dtype=torch.float32), torch.tensor(given.sequences))

    def predicted(given: ClassifierInputs) -> torch.Tensor:
        network.eval()
        parts = np.array_split(np.arange(len(given.features)), len(given.features) // 1024 + 1)
        with torch.no_grad():
            return torch.cat([logits(given.rows(part)) for part in parts])

    random = np.random.default_rng(seed)
    held, train_rows = np.split(random.permutation(len(labels)), [len(labels) // 10 + 1])
    best, best_epoch, best_state = np.inf, 0, network.state_dict()
    # A small set makes few steps an epoch, too few to judge by.
    patience = max(PATIENCE, 40 * BATCH // len(labels))
    for epoch in range(MAX_EPOCHS):
        network.train()
        for batch in np.array_split(random.permutation(train_rows), len(train_rows) // BATCH + 1):
            steps.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                logits(inputs.rows(batch)), targets[batch]
            ).backward()
            steps.step()
        loss = float(
            nn.functional.binary_cross_entropy_with_logits(predicted(inputs.rows(held)), targets[held])
        )
        if loss < best - 1e-3:
            best, best_epoch = loss, epoch
            best_state = {name: values.clone() for name, values in network.state_dict().items()}
        elif epoch - best_epoch >= patience:
            break
    network.load_state_dict(best_state)
    return lambda given: predicted(given).sigmoid().numpy()
