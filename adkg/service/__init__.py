"""`adkg serve`: a member that stays at work. docs/service.md has its rules."""
