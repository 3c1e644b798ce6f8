"""The weights of the classifier of remarks, written by `scripts/reproduce/remarks.py`."""

INTERCEPT = 0.40
WEIGHTS = (
    -0.22,  # beside_cues
    -0.23,  # in_questions
    0.56,  # in_statements
)
