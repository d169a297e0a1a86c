"""Where the members of a run are."""
