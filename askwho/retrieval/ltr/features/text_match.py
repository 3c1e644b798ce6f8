"""Features of how well a candidate's past fits the question's subject."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import f32, inlined, kernel, u32, u64
from askwho.index.structures.sparse import TAIL, prefetch_rows, row_of
from askwho.index.views.activity import EVER, LAST_HALF_YEAR, LAST_MONTH
from askwho.index.views.profiles import K1, B, bm25_idf, bm25_saturation, classic_idf
from askwho.retrieval.ltr.features.neighbour_votes import BALLOTS, KINDS, SUBJECT_BALLOTS

# Ballots, each with the span of activity that would explain its votes if the subject did not matter.
_LIFTS = ((0, EVER), (2, LAST_HALF_YEAR), (6, LAST_MONTH), (10, LAST_HALF_YEAR))
_SMALL_SHARE = 0.003
# Beyond this many holders for each candidate, seeking the candidates beats reading all the holders.
_SEEK_FROM = 40


@kernel
def tally_votes(
    out: Array, votes: tuple, says: Array, slots: Array, place_of: Array, answers: Array, all_answers: Array
) -> None:
    voters, precedents, starts, weights, cast, _ = votes
    sums = np.zeros((len(out), BALLOTS), np.float32)
    places, voted_on = np.empty(len(voters) + 1, np.uint16), np.empty(len(voters) + 1, np.uint32)
    count = 0
    for ballot in range(BALLOTS):
        kind = KINDS[ballot]
        if ballot == 0 or kind != KINDS[ballot - 1]:
            count = 0
            for vote in range(u64(starts[kind]), u64(starts[kind + 1])):
                places[u64(count)], voted_on[u64(count)] = place_of[voters[vote]], precedents[vote]
                count += place_of[voters[vote]] >= 0
        for vote in range(count):
            sums[places[vote], ballot] += weights[ballot, voted_on[vote]]
        for vote in range(count if ballot == 0 else 0):
            record = out[places[vote]]
            record.best_vote = max(record.best_vote, weights[0, voted_on[vote]])
            record.best_recent_vote = max(record.best_recent_vote, weights[4, voted_on[vote]])
            record.vote_count += weights[0, voted_on[vote]] > 0
    for place in range(len(out)):
        record = out[place]
        for ballot in range(SUBJECT_BALLOTS):
            record.votes[ballot] = sums[place, ballot] / (cast[ballot] + 1e-30)
            record.subject_prior += says[ballot] * sums[place, ballot]
        for ballot in range(SUBJECT_BALLOTS, BALLOTS):
            record.asker_votes[ballot - SUBJECT_BALLOTS] = sums[place, ballot]
            record.asker_prior += says[ballot] * sums[place, ballot]
        for lift, (ballot, span) in enumerate(_LIFTS):
            share = answers[slots[place], span] / (all_answers[0, span] + 1e-300)
            record.vote_lifts[lift] = (record.votes[ballot] + _SMALL_SHARE) / (share + _SMALL_SHARE)


@inlined
def _seek_all(held: Array, size: int, keys: Array, cells: Array) -> None:
    """Where each key would be among the first `size`. The searches run in step, so their reads overlap."""
    for place in range(len(keys)):
        cells[place] = 0
    while size > 1:
        half = u32(size // 2)
        for place in range(len(keys)):
            middle = u32(cells[place] + half)
            cells[place] += half * u32(held[middle] <= keys[place])
        size -= half


@kernel
def match_profiles(
    out: Array, profiles: tuple, query: tuple, slots: Array, place_of: Array, smoothing: float
) -> None:
    """`smoothing` is how many terms of the whole community's profile are mixed into each person's."""
    rows, (lengths, squares, term_totals), holders, people, total = profiles
    terms, counts = query
    per_length = f32(K1 * B * len(lengths) / max(total, 1.0))
    held_by = np.empty(len(slots) + 1, np.float32)
    places = np.empty(len(slots) + 1, np.uint16)
    own_lengths = np.empty(len(slots), np.float32)
    keys, cells = np.empty(len(slots), np.uint32), np.empty(len(slots), np.uint32)
    for place in range(len(slots)):
        own_lengths[place], keys[place] = lengths[slots[place]], slots[place]
    prefetch_rows(rows, terms)
    query_square = best_bm25 = weight_sum = idf_sum = 1e-9
    for position in range(len(terms)):
        term, count = terms[position], counts[position]
        holding, held = row_of(rows, term)
        if not len(holding):
            continue
        found = sought = 0
        if len(holding) > _SEEK_FROM * len(slots):
            sought = len(holding) - rows[0][term, TAIL]
            _seek_all(holding, sought, keys, cells)
            for place in range(len(slots)):
                places[u64(found)], held_by[u64(found)] = place, held[cells[place]]
                found += holding[cells[place]] == keys[place]
        for cell in range(u64(sought), u64(len(holding))):
            places[u64(found)], held_by[u64(found)] = place_of[holding[cell]], held[cell]
            found += place_of[holding[cell]] >= 0
        idf, weight = classic_idf(people, holders[term]), np.sqrt(count)
        for_bm25 = f32(count * bm25_idf(people, holders[term]))
        for_cosine, for_share = f32(count * idf * idf), f32(weight * idf / (term_totals[term] + 2))
        surprise = f32(total / (smoothing * term_totals[term]))
        query_square, best_bm25 = query_square + (count * idf) ** 2, best_bm25 + for_bm25
        weight_sum, idf_sum = weight_sum + weight, idf_sum + weight * idf
        for match in range(found):
            place, uses = places[match], held_by[match]
            out[place, 0] += for_bm25 * bm25_saturation(uses, own_lengths[place], per_length)
            out[place, 1] += for_cosine * uses
            out[place, 2] += weight * np.log(f32(1) + uses * surprise)
            out[place, 3] += for_share * uses
    for place in range(len(slots)):
        length = own_lengths[place]
        out[place, 0] /= best_bm25
        out[place, 1] /= np.sqrt(max(squares[slots[place]] * query_square, 1e-12))
        out[place, 2] = (out[place, 2] - weight_sum * np.log1p(length / smoothing)) / np.sqrt(weight_sum + 1)
        out[place, 3] /= idf_sum
        out[place, 4] = out[place, 3] * (total + 1) / (length + 1)
