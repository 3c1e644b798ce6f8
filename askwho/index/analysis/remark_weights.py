"""The weights of the classifier in `remarks`. `scripts/reproduce/remarks.py` writes this file."""

INTERCEPT = 0.40
WEIGHTS = (
    -0.22,  # beside_cues
    -0.23,  # in_questions
    0.56,  # in_statements
)
