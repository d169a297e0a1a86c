"""A member's slashing protection for validators. docs/protocol.md has rules V1 to V5."""
