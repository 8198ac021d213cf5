"""Defaults shared by the commands and the Python functions."""

TIMEOUT = 30.0
HOST_SECONDS = 7.0
COMPARE_ROUNDS = 5
STALL_SECONDS = 30.0
WATCH_INTERVAL = 0.5
