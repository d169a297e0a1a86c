"""One vector, from its file to the verdict."""

from dataclasses import dataclass

from . import record, vector
from .ceremony import Ceremony
from .replay import replay
from .secrecy import Secrecy


@dataclass(frozen=True)
class Report:
    messages: int
    views: int


def check(text: bytes) -> Report:
    """Raises Refusal at the first thing that is wrong."""
    published = vector.parse(text)
    run = replay(Ceremony(published), published.messages)
    record.check_results(run, published)
    return Report(len(published.messages), Secrecy(run, published).check())
