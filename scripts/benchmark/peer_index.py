"""What a user would write instead of `askwho index`: peer_index.py bm25s|qrec POSTS.parquet

`bm25s` builds a BM25 index of the profiles, and nothing else. `qrec` also trains gensim's LDA for one pass,
sums each person's topics, builds the graph in SciPy, and answers one question. Neither saves anything.
"""

import sys

import polars as pl
from inputs import links_of
from peer_models import words_of
from peers import Walks, bm25s_model, profiles_of

# As in askwho.
TOPICS, MAX_WORDS = 50, 20_000


def qrec(posts: pl.DataFrame, profiles: pl.DataFrame) -> list[str]:
    import numpy as np
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    content, people = bm25s_model(profiles), profiles["person"].to_list()
    answers = profiles.with_row_index("slot").explode("texts")
    texts = answers["texts"].unique(maintain_order=True)
    words = list(map(words_of, texts))
    dictionary = Dictionary(words)
    dictionary.filter_extremes(no_below=3, no_above=1, keep_n=MAX_WORDS)
    bags = list(map(dictionary.doc2bow, words))
    lda = LdaModel(bags, TOPICS, dictionary, eval_every=None, random_state=0)
    shares, topics = lda.inference(bags)[0], np.zeros((len(people), TOPICS))
    shares /= shares.sum(axis=1, keepdims=True)
    numbers = answers["texts"].replace_strict(texts, range(len(texts)))
    np.add.at(topics, answers["slot"].to_numpy(), shares[numbers.to_numpy()])
    topical = topics @ shares[-1] / np.linalg.norm(topics, axis=1)
    proximity = Walks(links_of(posts), people).iterated(people[-1])[: len(people)]
    activity = np.log1p(profiles["texts"].list.len().to_numpy())
    scores = activity * (0.05 + content.get_scores(words[-1]) + topical + proximity)
    return [people[slot] for slot in np.argsort(-scores)[:10]]


if __name__ == "__main__":
    # bm25s imports numba wherever it is installed, which indexing does not use.
    sys.modules["numba"] = None
    table = pl.read_parquet(sys.argv[2])
    if sys.argv[1] == "qrec":
        print(*qrec(table, profiles_of(table)), sep="\n")
    else:
        bm25s_model(profiles_of(table))
