"""Runs a notebook and turns it into a folder that can be attached to a bug thread."""
