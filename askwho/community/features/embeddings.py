"""Word vectors, by gensim: trained on the community, or loaded from a file."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Record
from askwho.community.features.hashing import Words
from askwho.errors import InputError

DIMENSIONS = 50
WORDS_READ = 60
MOST_POSTS = 50_000
MOST_WORDS_LOADED = 500_000


def _spelled(record: Record, rows: Array) -> list[list[str]]:
    return Words.of(record.texts("title", rows), record.texts("body", rows)).spelled()


def trained_vectors(record: Record, before: float, seed: int) -> Any:
    from gensim.models import Word2Vec

    texts = [text for text in _spelled(record, np.flatnonzero(record.time < before)[-MOST_POSTS:]) if text]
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
    """In word2vec's format: binary if the name has `.bin`, else text."""
    from gensim.models import KeyedVectors

    try:
        # As an absolute path, since gensim would also fetch a URL.
        file = Path(path).expanduser().resolve(strict=True)
        return KeyedVectors.load_word2vec_format(
            str(file), binary=".bin" in file.suffixes, limit=MOST_WORDS_LOADED
        )
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{path}: not word vectors in word2vec's format, with its header line ({error})"
        ) from None


def sequences_of(record: Record, rows: Array, model: Any) -> tuple[Array, Array]:
    """Each post's first known words as numbers from 1, and the vector of each number, standardised."""
    number_of: dict[int, int] = {}
    sequences = np.zeros((len(rows), WORDS_READ), np.int64)
    for sequence, text in zip(sequences, _spelled(record, rows), strict=True):
        known = [model.key_to_index[word] for word in text if word in model.key_to_index][:WORDS_READ]
        sequence[: len(known)] = [number_of.setdefault(word, len(number_of) + 1) for word in known]
    vectors = (model.vectors[list(number_of)] - model.vectors.mean(axis=0)) / (model.vectors.std() + 1e-9)
    longest = max(int((sequences > 0).sum(axis=1).max(initial=0)), 1)
    return sequences[:, :longest], np.vstack([np.zeros(model.vector_size, np.float32), vectors])
