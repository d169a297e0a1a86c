"""Authenticated, encrypted and self-repairing links among the members. Internal."""
