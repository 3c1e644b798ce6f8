"""The service's default settings. This module imports nothing, so that `--help` can quote them cheaply."""

HOST = "127.0.0.1"
PORT = 8000
WAIT_HOURS = 24.0
ROUNDS = 2
SYNC_MINUTES = 5.0
