"""The default method, `router`: learning to rank in two stages.

`pipeline` joins the steps. `first_stage` selects candidates with the voting model in `voting`, `features`
describes each candidate, `reranker` scores them with `lambdamart` and `mlp`, and `calibration` turns the
scores into chances. `training` makes the examples that the models learn from.
"""
