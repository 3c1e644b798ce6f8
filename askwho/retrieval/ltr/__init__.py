"""The default method, `router`: learning to rank in two stages.

`pipeline` joins the steps. `first_stage` selects candidates with the voting model in `voting`, `features`
describes each candidate, `reranker` scores them with `lambdamart` and `mlp`, `calibration` turns the scores
into chances, and `explain` gives the reasons. `training` makes the examples that the models learn from.
"""
