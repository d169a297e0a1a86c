"""The protocols, as coroutines over a `Channel`. Rule numbers are docs/protocol.md's. Internal."""
