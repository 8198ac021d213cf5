"""The parent's side of each experiment: which workers to run, in which order."""
