"""Refreshes and reshares among the real nodes of a `World`."""

from adkg import AdkgError, Record, plan
from adkg.home import epochs, results
from adkg.sim import messages
from tests.support.world import World, assert_one_story


class Change(World):
    """Its homes go by their numbers in the ceremony: the members, and then the guests."""

    def __init__(self, homes, ceremony, seed=0):
        known = {home.identity.public_key: home for home in homes}
        numbers = ceremony.committee.participants.items()
        super().__init__({j: known[key] for j, key in numbers if key in known}, ceremony, seed)

    async def finish(self, *members):
        """The key is the same, the old secrets are gone, and nobody has ever been blamed."""
        ceremony = self.ceremony
        for j in members:
            key, ledger = await self.tasks[j], self.nodes[j].ledger
            ledger.record.verify(ceremony.previous)
            assert ledger.is_erased
            if j <= ceremony.n:
                assert (key.index, key.record.epoch) == (j, ceremony.epoch)
            else:
                assert key is None
            assert open_epochs(self.homes[j], ledger.name) == [ceremony.epoch] * (j <= ceremony.n)
        assert not any(node.monitor.blamed for node in self._everyone)
        for j, lives in self.lives.items():
            for peer in self.homes:
                frames = [list(life[peer]) for life in lives]
                if j <= ceremony.n:
                    assert_one_story(frames)
                else:  # Without a journal, a guest may pack the same messages otherwise.
                    said = {m for life in frames for frame in life for m in messages.decode(frame)}
                    assert len(said) == len(set(map(type, said)))
        return self.nodes[members[0]].ledger.record

    async def complete(self, *members, **options):
        return await super().complete(*(members or self.homes), **options)


def record_of(home):
    return Record.load(home.epoch_folder(None) / "record.json")


def refreshing(record, members, others=(), **terms):
    cards = [home.new_card() for home in members]
    return Change([*members, *others], plan(cards, refresh=record, **terms))


def resharing(record, members, others=(), stale=(), **terms):
    cards = [home.card() if home in stale else home.new_card() for home in members]
    return Change([*members, *others], plan(cards, reshare=record, **terms))


def open_epochs(home, name="default"):
    """Those of which the home has a share that opens, and matches its public share."""
    found = []
    for epoch, folder in epochs.stored(home.key_folder(name)).items():
        try:
            results.read_share(home, folder)
        except AdkgError:
            continue
        found.append(epoch)
    return found


def secret_files(home):
    patterns = ("*.secret*", "*share.json*", "*journal*")
    return sorted(str(path.relative_to(home.path)) for p in patterns for path in home.path.rglob(p))
