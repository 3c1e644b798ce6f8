"""A network of one hidden layer, trained to pick the answerer from among a question's candidates."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel, kernel
from askwho.index.cache.serialisable import Serialisable
from askwho.retrieval.ltr.training import Examples

HIDDEN = 48
EPOCHS = 6
QUESTIONS_A_STEP = 128
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.5
# For a larger product OpenBLAS wakes its threads, which costs more than they save.
_ROWS_ON_ONE_THREAD = 50


@kernel
def _softmax_gradient(scores: Array, labels: Array, sizes: Array) -> Array:
    """Of the cross-entropy with a target spread evenly over the question's answerers."""
    gradient = np.empty(len(scores), np.float32)
    start = 0
    for size in sizes:
        highest, total, answerers = -np.inf, 0.0, 0
        for row in range(start, start + size):
            highest, answerers = max(highest, scores[row]), answerers + labels[row]
        for row in range(start, start + size):
            gradient[row] = np.exp(scores[row] - highest)
            total += gradient[row]
        for row in range(start, start + size):
            gradient[row] = (
                np.sqrt(answerers) * (gradient[row] / total - labels[row] / answerers) / len(sizes)
            )
        start += size
    return gradient


@kernel
def _standardise(inputs: Array, centres: Array, scales: Array) -> None:
    for row in range(len(inputs)):
        for column in range(len(centres)):
            value = (inputs[row, column] - centres[column]) * scales[column]
            inputs[row, column] = min(max(value, f32(-5)), f32(5))


@fastmath_kernel
def _output(hidden: Array, inputs: Array, biases: Array, outer: Array, direct: Array) -> Array:
    """The scores. `hidden` is given as the inputs' products, and left as the layer's values."""
    scores = np.empty(len(inputs), np.float32)
    for row in range(len(inputs)):
        score = f32(0)
        for unit in range(HIDDEN):
            hidden[row, unit] = max(hidden[row, unit] + biases[unit], f32(0))
            score += hidden[row, unit] * outer[unit]
        for column in range(len(direct)):
            score += inputs[row, column] * direct[column]
        scores[row] = score
    return scores


class Network(Serialisable):
    """Predicts a correction to a starting score. Features are squashed first, as most are heavy-tailed."""

    def __init__(self, examples: Examples, start: Array) -> None:
        sample = np.abs(examples.features[:: len(examples.features) // 20_000 + 1])
        small = [np.quantile(column[column > 0], 0.2) if column.any() else 1 for column in sample.T]
        self.units = (1 / np.maximum(small, np.quantile(sample, 0.98, axis=0) * 1e-3 + 1e-12)).astype(
            np.float32
        )
        squashed = np.arcsinh(examples.features[:: len(examples.features) // 20_000 + 1] * self.units)
        self.centres, spreads = squashed.mean(axis=0), squashed.std(axis=0)
        # A feature that never varied in training has nothing to say when it does.
        self.scales = (spreads > 1e-4) / (spreads + np.float32(1e-3))
        random, width = np.random.default_rng(0), len(self.units)
        self.inner = (random.normal(size=(width, HIDDEN)) * 0.7 / np.sqrt(width)).astype(np.float32)
        self.biases = np.zeros(HIDDEN, np.float32)
        self.outer = (random.normal(size=HIDDEN) * 0.02).astype(np.float32)
        self.direct = np.zeros(width, np.float32)
        self._train(examples, start, random)

    def predict(self, features: Array) -> Array:
        inputs = self._inputs(features)
        hidden = np.empty((len(inputs), HIDDEN), np.float32)
        for at in range(0, len(inputs), _ROWS_ON_ONE_THREAD):
            np.dot(inputs[at : at + _ROWS_ON_ONE_THREAD], self.inner, hidden[at : at + _ROWS_ON_ONE_THREAD])
        return _output(hidden, inputs, self.biases, self.outer, self.direct)

    def _inputs(self, features: Array) -> Array:
        inputs = features * self.units
        _standardise(np.arcsinh(inputs, out=inputs), self.centres, self.scales)
        return inputs

    def _train(self, examples: Examples, start: Array, random: np.random.Generator) -> None:
        """Adam with weight decay, its rate falling to nothing over the second half."""
        all_inputs, firsts = self._inputs(examples.features), np.cumsum(examples.sizes) - examples.sizes
        weights = self.inner, self.biases, self.outer, self.direct
        means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
        steps = EPOCHS * len(firsts) // QUESTIONS_A_STEP + 20
        for step in range(1, steps + 1):
            questions = random.integers(len(firsts), size=QUESTIONS_A_STEP)
            sizes = examples.sizes[questions]
            rows = np.repeat(firsts[questions] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
            inputs = all_inputs.take(rows, axis=0)
            hidden = inputs @ self.inner
            scores = _output(hidden, inputs, self.biases, self.outer, self.direct)
            slope = _softmax_gradient(scores + start[rows], examples.labels[rows], sizes)
            hidden_slope = (hidden > 0) * self.outer * slope[:, None]
            gradients = inputs.T @ hidden_slope, hidden_slope.sum(axis=0), slope @ hidden, slope @ inputs
            rate = LEARNING_RATE * min(1, 2 * (1 - step / steps))
            for part, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
                part -= rate * (direction + WEIGHT_DECAY * part)
