"""Ranks the people in an index for a question.

`base.Method` is the interface, and `query.Query` is its input. `ltr` holds the default method, `methods`
the others, and `signals` what they share. `people` describes people and topics without a question.
"""
