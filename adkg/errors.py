"""The errors that users see. Each message gives the place, the cause and the remedy."""


class AdkgError(Exception):
    """An operation failed, or something was checked and found invalid. Exit status 1."""


class UsageError(AdkgError, ValueError):
    """A parameter, a file or a home cannot be used as it is. Exit status 2."""


class WrongPassphrase(UsageError):
    """A home is intact, but the passphrase is missing or does not open it."""
