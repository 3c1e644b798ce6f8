"""The features that the reranker sees for each candidate.

To add a feature, write a function in one of the modules that `schema.MODULES` lists, and decorate it with
`base.extractor`. Training, saving, explanations and ablation pick it up from there.
"""
