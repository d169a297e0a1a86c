"""Enough file descriptors for a committee's links."""

import resource

from adkg.errors import UsageError
from adkg.net.links import SPARE_HANDSHAKES

_FOR_A_SERVICE = 10_000


def allow_open_files(n: int) -> None:
    """Raise this process's soft limit to cover two links and two handshakes per member."""
    needed = 3 * n + 64
    wanted = 4 * n + SPARE_HANDSHAKES + 2048
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and hard < needed:
        raise UsageError(
            f"{n} members need {needed} open files, and this process may have {hard}. Raise the "
            "limit with `ulimit -n`."
        )
    if soft != resource.RLIM_INFINITY and soft < wanted:
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))


def allow_all_open_files() -> None:
    """For a service, whose gateways bound their own connections."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = _FOR_A_SERVICE if hard == resource.RLIM_INFINITY else min(_FOR_A_SERVICE, hard)
    if soft != resource.RLIM_INFINITY and soft < limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
