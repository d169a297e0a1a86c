"""drand's HTTP API, versions 1 and 2. It only reads the rounds that are stored."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from hashlib import sha256

from aiohttp import web

from adkg.service.beacon import Chain
from adkg.service.http import MOST_CONNECTIONS, Handler, answer, error

SCHEME = "bls-unchained-g1-rfc9380"
BEACON_ID = "default"

_MOST_WAITING = MOST_CONNECTIONS // 2
_MOST_WAIT_SECONDS = 300
_LATE_SECONDS = 5
_MOST_DIGITS = 20
_FOR_A_WEEK = {"Cache-Control": "public, max-age=604800, immutable"}

_ChainHandler = Callable[[Chain, web.Request], Awaitable[web.Response]]


class Drand:
    def __init__(self, chains: Mapping[str, Chain], clock: Callable[[], float]) -> None:
        """`chains` is by the key's name, and may change."""
        self._chains = chains
        self._clock = clock
        self._waiting = 0
        self.routes = [
            web.get("/chains", self._hashes),
            web.get("/v2/chains", self._hashes),
            web.get("/v2/beacons", self._ids),
        ]
        for prefix in ("", "/{hash:[0-9a-fA-F]{64}}"):
            self._add(f"{prefix}/info", _first_info)
            self._add(f"{prefix}/health", _health)
            self._add(f"{prefix}/public/{{round}}", partial(self._round, has_randomness=True))
        for prefix in ("/v2/chains/{hash}", "/v2/beacons/{id}"):
            self._add(f"{prefix}/info", _second_info)
            self._add(f"{prefix}/health", _health)
            self._add(f"{prefix}/rounds/{{round}}", partial(self._round, has_randomness=False))

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            response = await handler(request)
        except web.HTTPException as refusal:  # The router's, which a web page must see too.
            allowed = {"Allow": refusal.headers["Allow"]} if "Allow" in refusal.headers else None
            response = error(refusal.status, refusal.reason, allowed)
        response.headers["Access-Control-Allow-Origin"] = "*"
        response.headers.setdefault("Cache-Control", "no-cache")
        return response

    def _add(self, path: str, handler: _ChainHandler) -> None:
        async def with_chain(request: web.Request) -> web.Response:
            chain = self._chain_for(request.match_info)
            if chain is None:
                return error(404, "No such chain is served here. /chains lists them.")
            return await handler(chain, request)

        self.routes.append(web.get(path, with_chain))

    def _chain_for(self, named: Mapping[str, str]) -> Chain | None:
        if "hash" in named:
            wanted = named["hash"].lower()
            return next((c for c in self._chains.values() if c.hash.hex() == wanted), None)
        return self._default() if named.get("id", BEACON_ID) == BEACON_ID else None

    def _default(self) -> Chain | None:
        """The only one, or that of the key named `default`."""
        if len(self._chains) == 1:
            return next(iter(self._chains.values()))
        return self._chains.get("default")

    async def _hashes(self, _: web.Request) -> web.Response:
        return answer([chain.hash.hex() for chain in self._chains.values()])

    async def _ids(self, _: web.Request) -> web.Response:
        return answer([BEACON_ID] if self._default() else [])

    async def _round(
        self, chain: Chain, request: web.Request, *, has_randomness: bool
    ) -> web.Response:
        text = request.match_info["round"]
        is_number = _is_round_number(text)
        if not (is_number or text == "latest" or (text == "next" and not has_randomness)):
            return error(400, "That is not a round. Give a number, or `latest`.")
        asked = int(text) if is_number else 0
        round = chain.due + 1 if text == "next" else asked or chain.latest
        signature = chain.signature(round) or await self._wait_if_near(chain, round)
        if signature is None:
            if round > chain.due:
                return error(425, f"Round {round} is due at {chain.terms.due_at(round)}.")
            return error(404, "This member does not have that round yet. Ask again.")
        found = {"round": round, "signature": signature.hex()}
        if has_randomness:
            found["randomness"] = sha256(signature).hexdigest()
        return answer(found, headers=_FOR_A_WEEK if asked else None)

    async def _wait_if_near(self, chain: Chain, round: int) -> bytes | None:
        """For the very next round, and for one that is being signed."""
        left = max(0.0, chain.terms.due_at(round) - self._clock())
        is_near = round > 0 and chain.due <= round <= chain.due + 1 and left <= _MOST_WAIT_SECONDS
        if not is_near or self._waiting >= _MOST_WAITING:
            return None
        self._waiting += 1
        try:
            return await chain.wait_for(round, left + _LATE_SECONDS)
        finally:
            self._waiting -= 1


def _is_round_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) <= _MOST_DIGITS and int(text) < 1 << 64


def _common_info(chain: Chain) -> dict[str, object]:
    terms = chain.terms
    key = chain.public_key.hex()
    return {"public_key": key, "period": terms.period, "genesis_time": terms.genesis_time}


async def _first_info(chain: Chain, _: web.Request) -> web.Response:
    names = {"hash": chain.hash.hex(), "groupHash": chain.terms.seed.hex(), "schemeID": SCHEME}
    return answer({**_common_info(chain), **names, "metadata": {"beaconID": BEACON_ID}})


async def _second_info(chain: Chain, _: web.Request) -> web.Response:
    names = {"chain_hash": chain.hash.hex(), "genesis_seed": chain.terms.seed.hex()}
    return answer({**_common_info(chain), **names, "scheme": SCHEME, "beacon_id": BEACON_ID})


async def _health(chain: Chain, _: web.Request) -> web.Response:
    due = chain.due
    is_current = chain.latest + 1 >= due
    return answer({"current": chain.latest, "expected": due}, 200 if is_current else 503)
