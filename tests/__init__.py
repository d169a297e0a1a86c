"""A regular package, or the `tests` that ethstaker-deposit installs would be found first."""
