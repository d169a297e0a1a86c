"""A key's xpub among real members, and signing with its children."""

import asyncio
import shutil
from contextlib import suppress

import pytest
from embit import ec
from embit.bip32 import HDKey

import adkg
from adkg import Home, UsageError
from adkg.crypto import digest
from adkg.home import chain_codes
from adkg.home.inspection import inspect
from adkg.home.keys import describe_keys, discard_pools
from adkg.home.pool import pools_in
from adkg.protocols.signing import chain_code
from adkg.protocols.signing.chain_code import Tossed
from adkg.schemes.scheme import Signing
from adkg.sim import Adversary, messages
from adkg.sim.signing import Signers
from tests.support.changes import refreshing, resharing
from tests.support.keys import flipped
from tests.support.memory import Hub, Port
from tests.support.presigned import sample_homes
from tests.support.world import World, make_homes, virtually

DIGEST = bytes(range(32))


def together(homes, call, *arguments, **options):
    async def main():
        hub = Hub()
        ports = {home: Port(hub, home.key(options.get("key")).index) for home in homes}
        return await asyncio.gather(
            *(call(h, *arguments, transport=ports[h], **options) for h in homes)
        )

    return virtually(main())


def xpub_of(*homes, **options):
    [xpub] = set(together(homes, adkg.xpub, **options))
    return xpub


class NoNetwork:
    async def send(self, recipient, packet):
        raise AssertionError

    async def receive(self):
        raise AssertionError


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homes")
    virtually(World(make_homes(folder, 4), curve="secp256k1").complete(1, 2, 3, 4))
    return folder


@pytest.fixture
def homes(made, tmp_path):
    return [Home(shutil.copytree(made / f"home-{j}", tmp_path / str(j))) for j in (1, 2, 3, 4)]


def test_any_k_members_get_the_same_and_then_need_no_network(homes):
    a, b, c, d = homes
    xpub = xpub_of(a, b, c)
    assert HDKey.from_string(xpub).sec() == a.key().public_key
    assert virtually(adkg.xpub(a, transport=NoNetwork(), linger=0)) == xpub
    assert xpub_of(b, c, d) == xpub
    assert virtually(adkg.xpub(b, transport=NoNetwork())) == xpub
    assert xpub_of(b, network="testnet").startswith("tpub")


def test_fewer_get_nothing(homes):
    with pytest.raises(TimeoutError):
        xpub_of(*homes[:2])
    assert not list(homes[0].path.glob("chain-codes/*"))


def test_it_outlasts_a_refresh_and_a_reshare(homes, tmp_path):
    a, b, c, d = homes
    xpub = xpub_of(*homes)
    virtually(refreshing(a.record(), homes).complete())
    assert virtually(adkg.xpub(a, transport=NoNetwork())) == xpub
    *_, joiner, other = make_homes(tmp_path / "new", 6).values()
    virtually(resharing(a.record(), [joiner, a, other, b], [c, d]).complete())
    with pytest.raises(UsageError, match="lacks the key's chain code"):
        together([joiner], adkg.sign, DIGEST, scheme="taproot", path="0/1")
    assert xpub_of(joiner, other, a) == xpub


def test_it_is_sealed_and_is_neither_in_the_record_nor_a_public_coin(homes):
    code = HDKey.from_string(xpub_of(*homes)).chain_code
    for path in filter(lambda path: path.is_file(), homes[0].path.rglob("*")):
        assert code not in path.read_bytes()
        assert code.hex().encode() not in path.read_bytes()
    label = digest("chain-code")
    partials = [adkg.partial_coin(home.key(), label) for home in homes]
    assert adkg.coin(homes[0].record(), partials, label).value != code


def test_it_follows_a_new_passphrase(homes):
    xpub = xpub_of(*homes)
    adkg.change_passphrase(homes[0], "new horse")
    assert xpub_of(Home(homes[0].path, "new horse")) == xpub
    with pytest.raises(adkg.WrongPassphrase):
        xpub_of(Home(homes[0].path, "wrong"))


def test_a_damaged_one_is_named_and_can_be_had_again(homes):
    xpub = xpub_of(*homes)
    [path] = homes[0].path.glob("chain-codes/*.secret")
    path.write_text("{")
    assert [flaw.file for flaw in inspect(homes[0])] == [str(path)]
    with pytest.raises(UsageError, match="Nothing is lost: delete it"):
        xpub_of(homes[0])
    path.unlink()
    assert xpub_of(*homes[:3], offer=True) == xpub


def test_two_calls_at_one_member_share_a_session(homes):
    async def twice(home, **options):
        return frozenset(
            await asyncio.gather(adkg.xpub(home, **options), adkg.xpub(home, **options))
        )

    [[xpub]] = set(together(homes, twice))
    assert xpub.startswith("xpub")


def test_a_wrong_share_is_blamed_and_changes_nothing(monkeypatch):
    class Liar(Adversary):
        def send(self, recipient, message):
            if isinstance(message, messages.ChainShare):
                message = messages.ChainShare(bytes([message.share[0] ^ 1]) + message.share[1:])
            yield message

    def prepare(signer):
        def program(node):
            return chain_code.toss(node, signer, is_known=False)

        return Signing(sid=chain_code.sid_of(signer), program=program, needed=3)

    codes = []
    monkeypatch.setattr(
        chain_code, "Tossed", lambda code: codes.append(code.reveal()) or Tossed(code)
    )
    signers = Signers(adkg.simulate(curve="secp256k1"))
    signers.run(prepare)
    [run] = signers.run(prepare, faulty={1: Liar}, schedule="lockstep")
    assert [node.blamed for node in run.nodes.values()] == [[1]] * 3
    assert codes == codes[:1] * 8


@pytest.mark.parametrize("scheme", ["bip340", "taproot"])
def test_a_wallet_verifies_a_childs_signature_from_the_xpub_and_the_path(homes, scheme):
    xpub = xpub_of(*homes)
    signature = together(homes[1:], adkg.sign, DIGEST, scheme=scheme, path="0/7")[0].value
    child = HDKey.from_string(xpub).derive([0, 7]).key
    child = child.taproot_tweak(b"") if scheme == "taproot" else child
    assert child.schnorr_verify(ec.SchnorrSig.parse(signature), DIGEST)
    adkg.verify_signature("secp256k1", xpub, signature, DIGEST, scheme=scheme, path="m/0/7")
    for path, message in (("0/8", DIGEST), (None, DIGEST), ("0/7", flipped(DIGEST))):
        with pytest.raises(adkg.AdkgError, match="not valid"):
            adkg.verify_signature("secp256k1", xpub, signature, message, scheme=scheme, path=path)


def test_a_key_of_the_first_release_gets_children_that_sign_by_ecdsa(tmp_path):
    homes = list(sample_homes("secp256k1", tmp_path / "homes").values())
    xpub = xpub_of(*homes)
    signature = together(homes, adkg.sign, digest=DIGEST, path="1/2")[0].value
    assert HDKey.from_string(xpub).derive([1, 2]).key.verify(ec.Signature.parse(signature), DIGEST)
    adkg.verify_signature("secp256k1", xpub, signature, digest=DIGEST, path=[1, 2])


@pytest.fixture
def set_homes(tmp_path):
    homes = make_homes(tmp_path, 4)
    virtually(World(homes, curve="secp256k1", count=2).complete(1, 2, 3, 4))
    return list(homes.values())


def test_each_key_of_a_set_has_its_own(set_homes):
    first, second = (HDKey.from_string(xpub_of(*set_homes, key=f"default/{b}")) for b in (1, 2))
    assert [first.sec(), second.sec()] == set_homes[0].record().public_keys
    assert first.chain_code != second.chain_code


@pytest.mark.slow
def test_each_key_of_a_set_has_a_pool_that_a_refresh_erases(set_homes):
    home = set_homes[0]
    assert together(set_homes, adkg.presign, 2, key="default/2")[0].pool == 2
    assert [pool.count() for pool in pools_in(home.epoch_folder(None))] == [0, 2]
    adkg.change_passphrase(home, "new horse")
    signature = together(set_homes, adkg.sign, b"m", key="default/2")[0].value
    adkg.verify_signature("secp256k1", home.key("default/2").public_key, signature, b"m")
    assert (discard_pools(home, "default/1"), describe_keys(home)[0]["presignatures"]) == (0, 1)
    assert discard_pools(set_homes[1], "default/2") == discard_pools(set_homes[2], "default") == 1
    virtually(refreshing(home.record(), set_homes).complete())
    assert not list(home.path.rglob("*.stamp"))


def test_a_member_says_that_it_has_it_only_once_it_is_stored(homes, monkeypatch):
    write = chain_codes.write

    def fail_at_the_last(home, *arguments):
        if home is homes[3]:
            raise UsageError("the disk is full")
        write(home, *arguments)

    async def attempt(home, **options):
        with suppress(UsageError):
            return await adkg.xpub(home, **options)

    with monkeypatch.context() as patch:
        patch.setattr(chain_codes, "write", fail_at_the_last)
        first = together(homes, attempt)
    assert first[3] is None
    assert xpub_of(*homes) == first[0]
