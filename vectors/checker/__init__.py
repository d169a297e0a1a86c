"""A second implementation of adkg's ceremonies, from the docs alone, which checks the vectors.

`check.py` is the place to start, and "The checker" in docs/specification.md is the map. Names in
quotes are sections of that page, and rules such as A.3 are those of docs/protocol.md.
"""
