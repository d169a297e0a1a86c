"""A faulty member whose messages are well typed, and otherwise anything."""

from msgspec import msgpack

from adkg.crypto import InvalidData
from adkg.sim import Adversary, messages

_REMEMBERED = 64


class Mutator(Adversary):
    """It changes a field, passes others' messages off as its own, repeats, drops and reorders."""

    def start(self):
        self.rate = self.random.choice([0.02, 0.1, 0.5])
        self.seen = []
        self.held = {}

    def receive(self, sender, message):
        self.seen = [*self.seen[-_REMEMBERED:], message]

    def send(self, recipient, message):
        random = self.random
        if recipient in self.held and random.random() < 0.3:
            yield self.held.pop(recipient)
        if random.random() >= self.rate:
            yield message
            return
        other = random.choice([message, *self.seen])
        changed = self.mutated(message, other)
        choices = [changed], [changed], [changed, message], [message, changed], [other, message], []
        if not (sent := random.choice(choices)):
            self.held[recipient] = message
        yield from sent

    def mutated(self, message, other):
        """The message itself, if the change would not decode."""
        [fields], [donors] = (msgpack.decode(messages.encode([m])) for m in (message, other))
        position = self.random.randrange(1, len(fields))
        fields[position] = self.changed(fields[position], donors)
        try:
            [changed] = messages.decode(msgpack.encode([fields]))
        except InvalidData:
            return message
        return changed

    def changed(self, value, donors):
        random = self.random
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return random.choice([*range(self.n + 2), value + 1, messages.MAX_ROUND, 65535])
        if isinstance(value, list) and value:
            inner = [*value]
            position = random.randrange(len(inner))
            inner[position] = self.changed(inner[position], donors)
            return random.choice([inner, inner, [], value * 2, value[::-1]])
        if isinstance(value, bytes):
            start = random.randrange(len(value) or 1)
            flipped = bytes(byte ^ 1 << random.randrange(8) for byte in value[start : start + 1])
            return random.choice(
                [
                    value[:start] + flipped + value[start + 1 :],
                    value[32:] + value[:32],
                    value[:start],
                    value + value[-32:],
                    bytes(len(value)),
                    b"\xff" * len(value),
                    *(donor for donor in donors if isinstance(donor, bytes)),
                ]
            )
        return value
