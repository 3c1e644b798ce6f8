"""Routing a live community: who is asked, when, and how they are told. `sync` and `serve` both use it."""
