"""Features from expert search, and from the documents that a candidate has written."""

import numpy as np

from askwho._util.arrays import Array
from askwho.index.views.activity import ANSWER_HALF_LIVES, EVER
from askwho.retrieval.ltr.features.base import Feature, extractor
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query
from askwho.retrieval.signals.expertise import BEST_MATCH


@extractor(
    Feature("evidence_prior", "writing", "The first-stage score from expert search, documents and comments."),
    Feature("expert_scores", "writing", "Their expert-search scores: plain, recent, and from documents.", 3),
    Feature("expert_shares", "writing", "The same, each over the best score that anybody has.", 3),
    Feature("best_match", "writing", "How well their best post covers the question's key terms."),
    Feature("has_evidence", "writing", "Whether they have topical evidence."),
    Feature("specificity", "question", "How rare the question's key terms are."),
)
def expertise(out: Array, query: Query, candidates: Candidates) -> None:
    found, slots = query.expertise, candidates.slots
    out["evidence_prior"] = candidates.evidence_scores.take(slots)
    sums = found.sums_of(slots)
    out["expert_scores"] = sums[:, :BEST_MATCH]
    out["expert_shares"] = sums[:, :BEST_MATCH] / [
        found.sums[:, column].max() + 1e-20 for column in range(BEST_MATCH)
    ]
    out["best_match"] = sums[:, BEST_MATCH]
    out["has_evidence"] = sums[:, BEST_MATCH] >= found.least_coverage
    out["specificity"] = found.specificity


@extractor(
    Feature(
        "document_shares", "activity", "Their share of documents at each half-life.", len(ANSWER_HALF_LIVES)
    ),
    Feature("document_weight", "question", "The share of documents among all answers and documents."),
)
def documents(out: Array, query: Query, candidates: Candidates) -> None:
    view = query.index.activity
    if not (total := view.all_documents.item(0, EVER)):
        return
    # The epoch of an index of undated documents lies infinitely far back.
    decay = np.exp2(-min(max(candidates.now - view.epoch, -1e6), 1e12) / ANSWER_HALF_LIVES)
    out["document_shares"] = (
        view.documents.array.take(candidates.slots, axis=0) * decay / (view.all_documents * decay + 0.3)
    )
    out["document_weight"] = total / (total + view.all_answers.item(0, EVER))
