"""The interfaces for pulling from a live platform and for writing to it. Each platform's folder in
`formats/` implements them, with the mapping to the posts table that its exports and webhooks use.
"""
