"""Word vectors, by gensim: trained on the community, or loaded from a file."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Dataset
from askwho.community.data.hashed_text import HashedTexts
from askwho.errors import InputError

DIMENSIONS = 50
WORDS_READ = 60
MAX_POSTS = 50_000
MAX_WORDS_LOADED = 500_000


def _tokens(dataset: Dataset, rows: Array) -> list[list[str]]:
    return HashedTexts.of(dataset.texts("title", rows), dataset.texts("body", rows)).tokens()


def trained_vectors(dataset: Dataset, before: float, seed: int) -> Any:
    """Train word2vec on the latest posts before a time, and return gensim's `KeyedVectors`."""
    from gensim.models import Word2Vec

    texts = [text for text in _tokens(dataset, np.flatnonzero(dataset.time < before)[-MAX_POSTS:]) if text]
    # One worker and a fixed hash make it repeatable.
    model = Word2Vec(
        vector_size=DIMENSIONS,
        min_count=2,
        workers=1,
        seed=seed,
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )
    model.build_vocab(texts)
    if not len(model.wv):
        raise InputError(
            "too little text to train word vectors on: give --vectors FILE, or --inputs language"
        )
    epochs = int(np.clip(5_000_000 // model.corpus_total_words, 2, 20))
    model.train(texts, total_examples=len(texts), epochs=epochs)
    return model.wv


def loaded_vectors(path: str) -> Any:
    """Load a file in word2vec's format. It is read as binary if its name has `.bin`, or else as text."""
    from gensim.models import KeyedVectors

    try:
        # As an absolute path, since gensim would also fetch a URL.
        file = Path(path).expanduser().resolve(strict=True)
        return KeyedVectors.load_word2vec_format(
            str(file), binary=".bin" in file.suffixes, limit=MAX_WORDS_LOADED
        )
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{path}: not word vectors in word2vec's format, with its header line ({error})"
        ) from None


def sequences_of(dataset: Dataset, rows: Array, model: Any) -> tuple[Array, Array]:
    """Encode the first known words of each post for a classifier.

    Returns:
        The word numbers, of shape (posts, words) and padded with 0, and the standardised vector of each
            number.
    """
    number_of: dict[int, int] = {}
    sequences = np.zeros((len(rows), WORDS_READ), np.int64)
    for sequence, text in zip(sequences, _tokens(dataset, rows), strict=True):
        known = [model.key_to_index[word] for word in text if word in model.key_to_index][:WORDS_READ]
        sequence[: len(known)] = [number_of.setdefault(word, len(number_of) + 1) for word in known]
    vectors = (model.vectors[list(number_of)] - model.vectors.mean(axis=0)) / (model.vectors.std() + 1e-9)
    longest = max(int((sequences > 0).sum(axis=1).max(initial=0)), 1)
    return sequences[:, :longest], np.vstack([np.zeros(model.vector_size, np.float32), vectors])
