"""The HTTP server, with one service in this process whose peers are all down."""

import asyncio
import json
import socket
import ssl
import subprocess
from contextlib import asynccontextmanager

import aiohttp
import pytest

from adkg import UsageError
from adkg.service import http, lanes
from adkg.service.service import Service, Settings
from tests.support import loopback
from tests.support.services import Committee

HELLO = {"key": "ed", "message_hex": "68656c6c6f", "wait": 0}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with Committee(tmp_path_factory.mktemp("api")) as committee:
        committee.make_key(curve="ed25519", key="ed")
        committee.make_key(curve="secp256k1", key="set", count=2)
        yield committee


@asynccontextmanager
async def client_of(made, host="127.0.0.1", trusted=None, **settings):
    port = made.reserve_port()
    async with Service(made.opened[1], Settings(api=f"{host}:{port}", **settings)).running():
        token = {"Authorization": f"Bearer {made.token_path(1).read_text()}"}
        url = f"{'https' if trusted else 'http'}://127.0.0.1:{port}"
        connector = aiohttp.TCPConnector(ssl=trusted or False)
        async with aiohttp.ClientSession(url, headers=token, connector=connector) as client:
            yield client, port


async def answer(call):
    async with call as response:
        return response.status, await response.json()


def test_each_kind_of_bad_request_has_its_status(made):
    as_json = {"Content-Type": "application/json"}
    cases = [
        (401, "Bearer TOKEN", {"json": HELLO, "headers": {"Authorization": ""}}),
        (401, "Bearer TOKEN", {"json": HELLO, "headers": {"Authorization": "Bearer é"}}),
        (421, "Host", {"json": HELLO, "headers": {"Host": "rebound.example:80"}}),
        (415, "Content-Type", {"data": json.dumps(HELLO)}),
        (400, "not valid", {"data": b"{\xff", "headers": as_json}),
        (400, "message_hex", {"json": HELLO | {"message_hex": "abc"}}),
        (400, "unknown field `tweak_hex`", {"json": HELLO | {"tweak_hex": "00"}}),
        (400, "wait", {"json": HELLO | {"wait": 301}}),
        (413, "over 128 KiB", {"data": bytes(http.MAX_BODY + 1), "headers": as_json}),
        (404, "one of these: ed, set", {"json": HELLO | {"key": "other"}}),
        (404, "set/1 to set/2", {"json": HELLO | {"key": "set"}}),
        (404, "set/1 to set/2", {"json": HELLO | {"key": "set/3"}}),
        (409, "one message", {"json": {"key": "ed"}}),
        (409, "BLS needs", {"json": HELLO | {"scheme": "bls"}}),
        (409, "ECDSA and BBS are off", {"json": HELLO | {"key": "set/2"}}),
        (409, "hardened", {"json": HELLO | {"key": "set/2", "scheme": "taproot", "path": "0'"}}),
        (409, "adkg xpub", {"json": HELLO | {"key": "set/2", "scheme": "taproot", "path": "0"}}),
        (409, "looks like an SSH", {"json": HELLO | {"message_hex": b"SSHSIG".hex()}}),
        (409, "Sign a hash", {"json": HELLO | {"message_hex": "00" * 47_990}}),
    ]

    async def main():
        async with client_of(made) as (client, _):
            for expected, cause, call in cases:
                status, body = await answer(client.post("/v1/sign", **call))
                assert (status, cause in body["error"]) == (expected, True), body
            assert (await answer(client.get("/v1/requests/xyz")))[0] == 400
            assert (await answer(client.get(f"/v1/requests/{'0' * 64}")))[0] == 404

    loopback.run(main())


def test_without_peers_it_is_unhealthy_and_keeps_a_bounded_number_pending(made, monkeypatch):
    monkeypatch.setitem(lanes.MOST_OPEN, "api", 1)

    async def main():
        async with client_of(made) as (client, _):
            anyone = {"Authorization": "", "Host": "localhost"}
            assert (await answer(client.get("/health", headers=anyone)))[0] == 503
            assert (await answer(client.get("/v1/keys", headers=anyone)))[0] == 401
            _, listed = await answer(client.get("/v1/keys"))
            schemes = [(key["name"], key["schemes"]) for key in listed["keys"]]
            assert schemes == [("ed", ["frost"]), ("set", ["bip340", "taproot"])]
            first = await answer(client.post("/v1/sign", json=HELLO))
            assert (first[0], first[1]["status"]) == (202, "pending")
            assert await answer(client.post("/v1/sign", json=HELLO | {"wait": 0.01})) == first
            assert await answer(client.get(f"/v1/requests/{first[1]['id']}")) == first
            other = HELLO | {"message_hex": "00"}
            assert (await answer(client.post("/v1/sign", json=other)))[0] == 429

    loopback.run(main())


def test_idle_and_slow_connections_make_way(made, monkeypatch):
    monkeypatch.setattr(http, "MOST_CONNECTIONS", 4)
    monkeypatch.setattr(http, "IDLE_SECONDS", 0.4)
    slow_body = b"POST /v1/sign HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"

    async def main():
        async with client_of(made) as (client, port):
            waiting = asyncio.create_task(answer(client.post("/v1/sign", json=HELLO | {"wait": 1})))
            await asyncio.sleep(0.1)
            idlers = [await asyncio.open_connection("127.0.0.1", port) for _ in range(9)]
            for (_, writer), start in zip(idlers, [b"", b"GET /", slow_body] * 3, strict=True):
                writer.write(start)
            assert (await answer(client.get("/v1/keys")))[0] == 200
            for reader, writer in idlers:
                assert await loopback.read_to_end(reader) == b""
                writer.close()
            assert (await waiting)[0] == 202

    loopback.run(main())


def test_it_takes_tls_and_warns_beyond_loopback_without(made, tmp_path, caplog):
    pem = tmp_path / "tls.pem"
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        "-subj",
        "/CN=a",
        "-addext",
    ]
    files = ["-keyout", tmp_path / "tls.key", "-out", pem]
    subprocess.run([*command, "subjectAltName=IP:127.0.0.1", *files], check=True)
    tls = {"tls_cert": str(pem), "tls_key": str(tmp_path / "tls.key")}

    async def main():
        trusted = ssl.create_default_context(cafile=pem)
        async with client_of(made, "0.0.0.0", trusted, **tls) as (client, _):
            assert (await answer(client.get("/v1/keys")))[0] == 200
        assert "UNPROTECTED" not in caplog.text
        async with client_of(made, "0.0.0.0"):
            assert "UNPROTECTED" in caplog.text

    loopback.run(main())
    with pytest.raises(UsageError, match="unencrypted key, both as PEM"):
        Service(made.opened[1], Settings(tls_cert=str(pem)))


def test_a_port_that_is_taken_and_a_second_service_are_refused(made):
    async def main():
        with socket.create_server(("127.0.0.1", 0)) as taken:
            service = Service(made.opened[1], Settings(api=str(taken.getsockname()[1])))
            with pytest.raises(UsageError, match=r"the port is in use.* with api"):
                await service.run()
        async with client_of(made):
            with pytest.raises(UsageError, match="running on this home already"):
                await Service(made.opened[1], Settings()).run()

    loopback.run(main())
