"""A multilayer perceptron with one hidden layer, trained with a listwise softmax loss."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, fastmath_kernel, kernel
from askwho.index.structures.serialisable import Serialisable
from askwho.retrieval.ltr.examples import Examples

BATCH_QUESTIONS = 128


class Schedule(NamedTuple):
    """How long and how fast AdamW trains."""

    epochs: int
    learning_rate: float
    weight_decay: float


# The size and the schedule for one community's examples alone.
HIDDEN, FROM_RANDOM_WEIGHTS = 48, Schedule(10, 3e-3, 0.5)
FINE_TUNING = Schedule(6, 1e-3, 0.0)
# For a larger product OpenBLAS wakes its threads, which costs more than they save.
_PRODUCTS_ON_ONE_THREAD = 350_000


@kernel
def _softmax_gradient(scores: Array, labels: Array, sizes: Array) -> Array:
    """Return the gradient of the cross-entropy with a target spread evenly over a question's answerers.

    `scores` has a float32 for each example. `labels` and `sizes` are those of `Examples`. A question is
    weighted by the square root of its number of answerers.
    """
    gradient = np.empty(len(scores), np.float32)
    first = 0
    for size in sizes:
        highest, total, answerers = -np.inf, 0.0, 0
        for row in range(first, first + size):
            highest, answerers = max(highest, scores[row]), answerers + labels[row]
        for row in range(first, first + size):
            gradient[row] = np.exp(scores[row] - highest)
            total += gradient[row]
        for row in range(first, first + size):
            gradient[row] = (
                np.sqrt(answerers) * (gradient[row] / total - labels[row] / answerers) / len(sizes)
            )
        first += size
    return gradient


@kernel
def _standardise(inputs: Array, centres: Array, scales: Array) -> None:
    """Standardise each column of a float32 matrix in place, and clip it to five standard deviations."""
    for row in range(len(inputs)):
        for column in range(len(centres)):
            value = (inputs[row, column] - centres[column]) * scales[column]
            inputs[row, column] = min(max(value, f32(-5)), f32(5))


@fastmath_kernel
def _forward(
    hidden: Array, inputs: Array, biases: Array, output_weights: Array, skip_weights: Array
) -> Array:
    """Finish the forward pass, and return a float32 score for each row of `inputs`.

    `hidden` is float32 (rows, units). It comes in as `inputs` times the hidden weights, and is overwritten
    with the ReLU activations. `skip_weights` connect the inputs directly to the output.
    """
    scores = np.empty(len(inputs), np.float32)
    for row in range(len(inputs)):
        score = f32(0)
        for unit in range(len(biases)):
            hidden[row, unit] = max(hidden[row, unit] + biases[unit], f32(0))
            score += hidden[row, unit] * output_weights[unit]
        for column in range(len(skip_weights)):
            score += inputs[row, column] * skip_weights[column]
        scores[row] = score
    return scores


@kernel
def _backward(hidden: Array, output_weights: Array, score_gradient: Array) -> tuple[Array, Array]:
    """Overwrite the activations in `hidden` with their gradient. Returns the biases' and outputs'."""
    of_biases, of_weights = np.zeros_like(output_weights), np.zeros_like(output_weights)
    for row in range(len(hidden)):
        gradient = score_gradient[row]
        for unit in range(len(output_weights)):
            of_weights[unit] += gradient * hidden[row, unit]
            hidden[row, unit] = gradient * output_weights[unit] * f32(hidden[row, unit] > 0)
            of_biases[unit] += hidden[row, unit]
    return of_biases, of_weights


def _scaling(features: Array) -> tuple[Array, Array, Array]:
    """Return `squash_scales`, `centres` and `scales` of `Mlp` for the columns of a feature matrix."""
    sample = features[:: len(features) // 20_000 + 1]
    # arcsinh turns from linear to logarithmic at about a feature's 20th percentile, ignoring zeros.
    magnitudes = np.abs(sample)
    small = [np.quantile(column[column > 0], 0.2) if column.any() else 1 for column in magnitudes.T]
    floors = np.quantile(magnitudes, 0.98, axis=0) * 1e-3 + 1e-12
    squash_scales = (1 / np.maximum(small, floors)).astype(np.float32)
    squashed = np.arcsinh(sample * squash_scales)
    deviations = squashed.std(axis=0)
    return squash_scales, squashed.mean(axis=0), (deviations > 1e-4) / (deviations + np.float32(1e-3))


@dataclass(eq=False)
class Mlp(Serialisable):
    """Predicts a correction to an initial score. All arrays are float32.

    Most features are heavy-tailed, so each is squashed with arcsinh and then standardised.
    """

    squash_scales: Array  # (features,)
    centres: Array  # (features,)
    scales: Array  # (features,): 0 for a feature that never varied in training, so that it is ignored
    hidden_weights: Array  # (features, units)
    skip_weights: Array  # (features,): from the inputs straight to the output
    biases: Array  # (units,)
    output_weights: Array  # (units,)

    @classmethod
    def trained(
        cls, examples: Examples, initial_scores: Array, seed: int, hidden: int, schedule: Schedule
    ) -> "Mlp":
        """Train a network from random weights. `initial_scores` has the score to correct for each example."""
        random, width = np.random.default_rng(seed), examples.features.shape[1]
        mlp = cls(
            *_scaling(examples.features),
            hidden_weights=(random.normal(size=(width, hidden)) * 0.7 / np.sqrt(width)).astype(np.float32),
            skip_weights=np.zeros(width, np.float32),
            biases=np.zeros(hidden, np.float32),
            output_weights=(random.normal(size=hidden) * 0.02).astype(np.float32),
        )
        mlp._train(examples, initial_scores, schedule, seed)
        return mlp

    def fine_tuned(self, examples: Examples, initial_scores: Array, seed: int = 0) -> "Mlp":
        """Return a copy that is trained further. It also takes up the features that this one ignores."""
        mlp, ignored = deepcopy(self), self.scales == 0
        mlp.hidden_weights[ignored] = 0
        scaling = _scaling(examples.features[:, ignored])
        mlp.squash_scales[ignored], mlp.centres[ignored], mlp.scales[ignored] = scaling
        mlp._train(examples, initial_scores, FINE_TUNING, seed)
        return mlp

    def scaled(self, factor: float) -> "Mlp":
        """Return the same network with its output multiplied by a factor."""
        return replace(
            self, skip_weights=self.skip_weights * factor, output_weights=self.output_weights * factor
        )

    def reading(self, columns: Array, width: int) -> "Mlp":
        """Return the same network for a matrix of this width, with its n-th feature in `columns[n]`."""
        mlp = deepcopy(self)
        for name in ("squash_scales", "centres", "scales", "hidden_weights", "skip_weights"):
            narrow = getattr(self, name)
            wide = np.zeros((width, *narrow.shape[1:]), np.float32)
            wide[columns] = narrow
            setattr(mlp, name, wide)
        return mlp

    def predict(self, features: Array) -> Array:
        """Return the correction for each row of a float32 feature matrix."""
        inputs = self._inputs(features)
        hidden = np.empty((len(inputs), len(self.biases)), np.float32)
        step = _PRODUCTS_ON_ONE_THREAD // self.hidden_weights.size
        for at in range(0, len(inputs), step):
            np.dot(inputs[at : at + step], self.hidden_weights, hidden[at : at + step])
        return _forward(hidden, inputs, self.biases, self.output_weights, self.skip_weights)

    def _inputs(self, features: Array) -> Array:
        inputs = features * self.squash_scales
        _standardise(np.arcsinh(inputs, out=inputs), self.centres, self.scales)
        return inputs

    def _train(self, examples: Examples, initial_scores: Array, schedule: Schedule, seed: int) -> None:
        """Run AdamW, with a learning rate that falls linearly to zero over the second half."""
        epochs, learning_rate, decay = schedule
        all_inputs, firsts = self._inputs(examples.features), np.cumsum(examples.sizes) - examples.sizes
        weights = self.hidden_weights, self.biases, self.output_weights, self.skip_weights
        means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
        random, steps = np.random.default_rng(seed), epochs * len(firsts) // BATCH_QUESTIONS + 2
        for step in range(1, steps + 1):
            questions = random.integers(len(firsts), size=BATCH_QUESTIONS)
            sizes = examples.sizes[questions]
            rows = np.repeat(firsts[questions] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
            inputs = all_inputs.take(rows, axis=0)
            hidden = inputs @ self.hidden_weights
            scores = _forward(hidden, inputs, self.biases, self.output_weights, self.skip_weights)
            score_gradient = _softmax_gradient(scores + initial_scores[rows], examples.labels[rows], sizes)
            bias_gradient, output_gradient = _backward(hidden, self.output_weights, score_gradient)
            gradients = inputs.T @ hidden, bias_gradient, output_gradient, score_gradient @ inputs
            rate = learning_rate * min(1, 2 * (1 - step / steps))
            for part, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
                part -= rate * (direction + decay * part)
