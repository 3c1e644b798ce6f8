"""The index: what is known of a community at one point in time.

Posts pass through `analysis` into the history and event log in `corpus`. An `Index` is a position in that
log, with the `views` that ranking methods read. `structures` holds the containers that these are made of,
and `cache` saves them. `build` is the way in.
"""
