"""`adkg local`: one real node process per member, on loopback."""
