"""A real member: its home, its journal, and its part in a ceremony."""
