"""A target for both ends of a service's control port."""

import asyncio
import io
from types import SimpleNamespace

from adkg.errors import AdkgError
from adkg.service import control, control_port
from adkg.service.control import Failed, Logged, Order, Result, framed
from adkg.sim.clock import run_virtually
from tests.fuzz.structure import MSGPACK, Structured


class ControlPort(Structured):
    """A mode, and then an order or replies: as they are, or as one body that gets its length."""

    PREFIX = 1
    SYNTAXES = (MSGPACK,)

    def __init__(self, folder):
        order = framed(Order("decide", {"name": bytes(32), "decision": "approve"}))
        replies = Logged(30, "text", "note", {"member": 1}), Failed("no", True), Result([1])
        self.seeds = [b"\0" + order, b"\1" + b"".join(map(framed, replies[::2]))]
        self.seeds.append(b"\2" + order[control.LENGTH_SIZE :])
        self.seeds += [b"\3" + framed(reply)[control.LENGTH_SIZE :] for reply in replies]

    def feed(self, data):
        mode, body = sum(data[:1]), data[1:]
        if mode & 2:
            body = len(body).to_bytes(control.LENGTH_SIZE) + body
        try:
            control._result_from(io.BufferedReader(io.BytesIO(body if mode & 1 else _answer(body))))
        except (AdkgError, EOFError):
            return False
        return True


def _answer(order):
    """What a service that does nothing says to it."""

    async def obey(order, held):
        return order.name

    async def serve():
        reader = asyncio.StreamReader()
        reader.feed_data(order)
        reader.feed_eof()
        await control_port._obey(SimpleNamespace(obey=obey), reader, written)

    written = io.BytesIO()
    run_virtually(serve())
    return written.getvalue()


TARGETS = {"control": ControlPort}
