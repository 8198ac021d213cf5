"""`clprobe run --host`: runs a notebook on another machine, through the system's ssh."""
