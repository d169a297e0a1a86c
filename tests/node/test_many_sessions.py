"""Many calls at once at each member, over one port or one transport."""

import asyncio
import threading
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256

import adkg
from adkg.home.pool import PoolFolder
from adkg.node.host import Host
from tests.support import loopback
from tests.support.world import make_homes

MEMBERS = range(1, 5)


class Mailbox:
    """A transport that reorders packets, and fails if two tasks wait on it at once."""

    def __init__(self, me, queues):
        self._me = me
        self._queues = queues
        self._random = Random(me)
        self.readers = 0

    async def send(self, recipient, packet):
        deliver = self._queues[recipient].put_nowait
        delay = self._random.uniform(0, 0.005)
        asyncio.get_running_loop().call_later(delay, deliver, (self._me, packet))

    async def receive(self):
        self.readers += 1
        try:
            assert self.readers == 1
            return await self._queues[self._me].get()
        finally:
            self.readers -= 1


class Members:
    def __init__(self, homes, over_tcp):
        self.homes = homes
        queues = {j: asyncio.Queue() for j in homes}
        self.transports = {j: None if over_tcp else Mailbox(j, queues) for j in homes}

    def all(self, call, *arguments, among=MEMBERS, **options):
        calls = (
            call(self.homes[j], *arguments, transport=self.transports[j], **options) for j in among
        )
        return asyncio.gather(*calls)

    def plan(self, **terms):
        return adkg.plan([home.new_card() for home in self.homes.values()], **terms)

    async def make_key(self, curve):
        return (await self.all(adkg.run, self.plan(curve=curve, key=curve)))[0]

    async def sign(self, message, key, **options):
        results = await self.all(adkg.sign, message, key=key, **options)
        assert not any(result.rejected for result in results)
        return [result.value for result in results]


@pytest.fixture(params=["tcp", "transport"])
def members(request, tmp_path):
    with loopback.Ports() as ports:
        homes = make_homes(tmp_path, len(MEMBERS), {j: ports.take() for j in MEMBERS})
        yield Members(homes, over_tcp=request.param == "tcp")


@pytest.mark.slow
def test_a_hundred_signatures_with_two_keys_finish_beside_a_ceremony(members):
    async def main():
        keys = [await members.make_key(curve) for curve in ("ed25519", "bls12-381")]
        requests = [(b"message %d" % i, keys[i % 2]) for i in range(100)]
        signing = [members.sign(message, key.record.curve) for message, key in requests]
        made, *signed = await asyncio.gather(members.make_key("ristretto255"), *signing)

        made.record.verify()
        for (message, key), signatures in zip(requests, signed, strict=True):
            for signature in set(signatures):
                adkg.verify_signature(key.record.curve, key.public_key, signature, message)
        Ed25519PublicKey.from_public_bytes(keys[0].public_key).verify(signed[0][0], b"message 0")
        assert asyncio.all_tasks() - others == {asyncio.current_task()}

    async def watched():
        others.update(asyncio.all_tasks())
        await asyncio.create_task(main())

    others = set()
    loopback.run(watched())


def test_signing_shares_the_links_of_a_refresh_that_is_waiting(members):
    async def main():
        key = await members.make_key("ed25519")
        refresh = members.plan(refresh=key.record)
        # Two are too few to finish, so these hold their ports until the others come.
        early = members.all(adkg.run, refresh, among=(1, 2))
        identity = members.homes[1].unlock().identity
        async with Host.attach(identity, transport=members.transports[1]) as host:
            await loopback.until(lambda: any(s.linked for s in host.table.sessions.values()))
            signatures = await members.sign(b"during", "ed25519")
            assert not early.done()
        late = members.all(adkg.run, refresh, among=(3, 4))
        assert [key.record.epoch for key in [*await early, *await late]] == [1] * 4

        public_key = Ed25519PublicKey.from_public_bytes(key.public_key)
        public_key.verify(signatures[0], b"during")
        public_key.verify((await members.sign(b"after", "ed25519"))[0], b"after")

    loopback.run(main())


def test_a_request_that_cannot_finish_or_is_cancelled_holds_up_no_other(members):
    async def main():
        key = await members.make_key("ed25519")
        lonely = members.all(adkg.sign, b"only one agrees", among=[1])
        await members.sign(b"first", "ed25519")
        assert not lonely.done()
        second = asyncio.ensure_future(members.sign(b"second", "ed25519"))
        lonely.cancel()
        with pytest.raises(asyncio.CancelledError):
            await lonely
        adkg.verify_signature("ed25519", key.public_key, (await second)[0], b"second")

    loopback.run(main())


def test_two_calls_with_one_message_both_get_the_signature(members):
    async def main():
        key = await members.make_key("ed25519")
        twice = await asyncio.gather(*(members.sign(b"same", "ed25519") for _ in range(2)))
        for signatures in twice:
            adkg.verify_signature("ed25519", key.public_key, signatures[0], b"same")

    loopback.run(main())


def test_a_call_that_is_still_reading_its_home_when_its_twin_ends_gets_the_signature(members):
    twin_has_ended = threading.Event()

    class SlowHome(adkg.Home):
        def unlock(self):
            assert twin_has_ended.wait(loopback.PATIENCE)
            return super().unlock()

    async def main():
        await members.make_key("ed25519")
        home = SlowHome(members.homes[1].path)
        slow = asyncio.create_task(adkg.sign(home, b"same", transport=members.transports[1]))
        signatures = await members.sign(b"same", "ed25519")
        twin_has_ended.set()
        assert (await slow).value == signatures[0]

    loopback.run(main())


@pytest.mark.slow
@pytest.mark.parametrize("members", ["tcp"], indirect=True)
def test_ecdsa_requests_at_once_take_one_presignature_each(members):
    async def main():
        key = await members.make_key("secp256k1")
        await members.all(adkg.presign, 4)
        messages = [b"payment %d" % i for i in range(3)]
        signed = await asyncio.gather(*(members.sign(each, "secp256k1") for each in messages))

        public_key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256K1(), key.public_key)
        for message, signatures in zip(messages, signed, strict=True):
            public_key.verify(signatures[0], message, ec.ECDSA(SHA256()))
        return [PoolFolder(home.epoch_folder(None)).count() for home in members.homes.values()]

    assert loopback.run(main()) == [1] * 4
