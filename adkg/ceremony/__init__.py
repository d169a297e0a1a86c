"""Cards, ceremony files, records, and the runner that every kind of node uses."""
