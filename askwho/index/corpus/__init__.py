"""The posts that have been ingested, and the event log that records every change to them."""
