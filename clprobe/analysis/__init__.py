"""Statistics on samples, shared by the rules and the views. Pure functions."""
