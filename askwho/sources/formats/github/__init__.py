"""GitHub. `posts` maps one post to a row, for both saved JSON (`export`) and live events (`webhook`)."""
