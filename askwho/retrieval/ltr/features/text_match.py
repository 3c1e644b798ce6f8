"""Features that match the question against each of a candidate's three profiles."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, inlined, kernel, u32, u64
from askwho.index.structures.sparse import TAIL, Vector, prefetch_rows, row_of
from askwho.index.views.activity import EVER
from askwho.index.views.profiles import ProfileArrays
from askwho.index.views.weighting import (
    bm25_idf,
    bm25_length_factor,
    bm25_saturation,
    classic_idf,
    cosine_weights,
    squared_norm_product,
)
from askwho.retrieval.ltr.features.base import Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query

# The columns of a match: BM25 as a share of its upper bound; the TF-IDF cosine; the log ratio of the query's
# likelihood under the Dirichlet-smoothed profile to that under the collection; the person's share of all
# occurrences of the query's terms; and that share over the person's share of all tokens.
MATCH_WIDTH = 5
BM25, COSINE, LIKELIHOOD, TERM_SHARE, TERM_LIFT = range(MATCH_WIDTH)
# The Dirichlet priors, counted in answers of average length.
WORD_SMOOTHING, TOPIC_SMOOTHING = 40.0, 10.0
# With more postings per candidate than this, a binary search for each candidate beats reading the whole list.
SEEK_FROM = 40


@extractor(
    Feature(
        "word_match", "profiles", "The match with the words of the questions they answered.", MATCH_WIDTH
    ),
    Feature("topic_match", "profiles", "The match with the LDA topics of those questions.", MATCH_WIDTH),
    Feature("answer_match", "writing", "The match with the words of their own answers.", MATCH_WIDTH),
)
def text_match(out: Array, query: Query, candidates: Candidates) -> None:
    index = query.index
    answer_count = max(index.activity.all_answers.item(0, EVER), 1)
    for name, profiles, vector, smoothing in (
        ("word_match", index.question_profiles, query.words, WORD_SMOOTHING),
        ("topic_match", index.topic_profiles, query.topics, TOPIC_SMOOTHING),
        ("answer_match", index.answer_profiles, query.words, WORD_SMOOTHING),
    ):
        mu = smoothing * profiles.total / answer_count + 1
        out[name] = _match(profiles.arrays, vector, candidates.slots, candidates.position_of, mu, SEEK_FROM)


@inlined
def _seek_all(sorted_keys: Array, size: int, keys: Array, found: Array) -> None:
    """Write to `found` the last position among `sorted_keys[:size]` that is not above each key, or 0.

    The binary searches advance together, so that their reads from memory overlap.
    """
    for search in range(len(keys)):
        found[search] = 0
    while size > 1:
        half = u32(size // 2)
        for search in range(len(keys)):
            middle = u32(found[search] + half)
            found[search] += half * u32(sorted_keys[middle] <= keys[search])
        size -= half


@kernel
def _match(
    profiles: ProfileArrays,
    query: Vector,
    slots: Array,
    position_of: Array,
    mu: float,
    seek_from: int,
) -> Array:
    """Compute all columns of a match in one term-at-a-time pass over the postings.

    The result is float32 (candidates, `MATCH_WIDTH`). `slots` and `position_of` are those of
    `Candidates`, `mu` is the Dirichlet prior in tokens, and `seek_from` is `SEEK_FROM`.
    """
    postings, (all_lengths, squared_norms, term_totals), doc_freq, people, total = profiles
    terms, counts = query
    out = np.zeros((len(slots), MATCH_WIDTH), np.float32)
    length_factor = bm25_length_factor(len(all_lengths), total)
    # The candidates who have the current term, and its frequency for each. Every posting is written here, and
    # kept only if it is a candidate's. That avoids a branch.
    positions, frequencies = np.empty(len(slots) + 1, np.uint16), np.empty(len(slots) + 1, np.float32)
    lengths = np.empty(len(slots), np.float32)
    keys, sought = np.empty(len(slots), np.uint32), np.empty(len(slots), np.uint32)
    for candidate in range(len(slots)):
        lengths[candidate], keys[candidate] = all_lengths[slots[candidate]], slots[candidate]
    prefetch_rows(postings, terms)

    query_square = bm25_bound = weight_sum = idf_sum = 1e-9
    for number in range(len(terms)):
        term, count = terms[number], counts[number]
        term_slots, term_frequencies = row_of(postings, term)
        if not len(term_slots):
            continue
        found = scan_from = 0
        if len(term_slots) > seek_from * len(slots):
            # A list's tail is a separate sorted run, so it is scanned below.
            scan_from = len(term_slots) - postings.spans[term, TAIL]
            _seek_all(term_slots, scan_from, keys, sought)
            for candidate in range(len(slots)):
                positions[u64(found)], frequencies[u64(found)] = (
                    candidate,
                    term_frequencies[sought[candidate]],
                )
                found += term_slots[sought[candidate]] == keys[candidate]
        for posting in range(u64(scan_from), u64(len(term_slots))):
            position = position_of[term_slots[posting]]
            positions[u64(found)], frequencies[u64(found)] = np.uint16(position), term_frequencies[posting]
            found += position >= 0

        idf, weight = classic_idf(people, doc_freq[term]), np.sqrt(count)
        bm25_weight = f32(count * bm25_idf(people, doc_freq[term]))
        cosine_weight, square = cosine_weights(count, idf)
        share_weight = f32(weight * idf / (term_totals[term] + 2))
        inverse_prior = f32(total / (mu * term_totals[term]))
        query_square += square
        bm25_bound += bm25_weight
        weight_sum += weight
        idf_sum += weight * idf
        for match in range(found):
            row, frequency = positions[match], frequencies[match]
            out[row, BM25] += bm25_weight * bm25_saturation(frequency, lengths[row], length_factor)
            out[row, COSINE] += cosine_weight * frequency
            out[row, LIKELIHOOD] += weight * np.log(f32(1) + frequency * inverse_prior)
            out[row, TERM_SHARE] += share_weight * frequency

    for candidate in range(len(slots)):
        length = lengths[candidate]
        out[candidate, BM25] /= bm25_bound
        out[candidate, COSINE] /= np.sqrt(squared_norm_product(squared_norms[slots[candidate]], query_square))
        log_ratio = out[candidate, LIKELIHOOD] - weight_sum * np.log1p(length / mu)
        out[candidate, LIKELIHOOD] = log_ratio / np.sqrt(weight_sum + 1)
        out[candidate, TERM_SHARE] /= idf_sum
        out[candidate, TERM_LIFT] = out[candidate, TERM_SHARE] * (total + 1) / (length + 1)
    return out
