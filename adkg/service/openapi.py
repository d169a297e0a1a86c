"""The bodies of the HTTP API, and its OpenAPI description, which is made from them."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json

from adkg.service.claims import Outcome
from adkg.service.proposal import MAX_PROPOSAL

MOST_WAIT = 300

_Hex = Annotated[str, Meta(pattern="^([0-9a-fA-F]{2})*$", max_length=2 * MAX_PROPOSAL)]
_Text = Annotated[str, Meta(max_length=4096)]


class SignBody(Struct, forbid_unknown_fields=True):
    """One of message_hex, digest_hex (ECDSA) and messages_hex (BBS) says what is signed."""

    key: Annotated[_Text, Meta(description="Of a set, NAME/b.")] | None = None
    message_hex: _Hex | None = None
    scheme: Annotated[_Text, Meta(description="By default the curve's usual one.")] | None = None
    path: Annotated[_Text, Meta(description="A BIP 32 child, as in 0/7.")] | None = None
    merkle_root_hex: _Hex | None = None
    digest_hex: _Hex | None = None
    recoverable: bool = False
    messages_hex: Annotated[list[_Hex], Meta(max_length=4096)] | None = None
    header_hex: _Hex | None = None
    plus: bool = False
    wait: Annotated[float, Meta(ge=0, le=MOST_WAIT, description="Seconds.")] = 30


class KeyInfo(Struct):
    """A key, or a set with the public key of its first. `linked` lists members' numbers."""

    name: str
    curve: str
    public_key: str
    count: int
    epoch: int
    n: int
    threshold: int
    index: int
    linked: list[int]
    schemes: list[str]
    use: str | None


class Keys(Struct):
    keys: list[KeyInfo]


class Health(Struct):
    status: Literal["ok", "unavailable"]


class Error(Struct):
    error: str


_OUTCOMES = {
    "200": ("Signed. The signature has been verified.", Outcome),
    "202": ("Pending. It stays open for an hour.", Outcome),
    "403": ("Refused, by this member or by so many that too few are left.", Outcome),
}
_ANY_ROUTE = {
    "400": ("The request is malformed.", Error),
    "421": ("The Host header is not this server's.", Error),
}
_WITH_TOKEN = _ANY_ROUTE | {"401": ("The token is missing or wrong.", Error)}


@cache
def description() -> dict[str, Any]:
    bodies = [SignBody, Outcome, Keys, Health, Error]
    _, schemas = json.schema_components(bodies, ref_template="#/components/schemas/{name}")
    sign = _operation(
        "sign",
        "Ask the members for a signature. To repeat a request is safe.",
        _OUTCOMES
        | _WITH_TOKEN
        | {
            "404": ("No such key is served.", Error),
            "409": ("The key cannot sign this, or not in this way.", Error),
            "413": ("The body is too long.", Error),
            "415": ("The body is not application/json.", Error),
            "429": ("Too many requests are open.", Error),
        },
    )
    sign["requestBody"] = {"required": True, "content": _content(SignBody)}
    sign["requestBody"]["content"]["application/json"]["example"] = {"message_hex": "68656c6c6f"}
    unknown = {"404": ("No such request is open or recent.", Error)}
    request = _operation("request", "See what became of one.", _OUTCOMES | _WITH_TOKEN | unknown)
    name = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
    request["parameters"] = [{"name": "id", "in": "path", "required": True, "schema": name}]
    keys = _operation("keys", "List the keys.", {"200": ("Those served.", Keys)} | _WITH_TOKEN)
    states = {
        "200": ("Enough members are linked for every key to sign.", Health),
        "503": ("Too few are, or there is no key.", Health),
    }
    health = _operation("health", "See if it can sign.", states | _ANY_ROUTE)
    health["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": "adkg", "version": version("adkg")},
        "security": [{"token": []}],
        "paths": {
            "/v1/sign": {"post": sign},
            "/v1/requests/{id}": {"get": request},
            "/v1/keys": {"get": keys},
            "/health": {"get": health},
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(name: str, summary: str, answers: Mapping[str, tuple[str, type]]) -> dict[str, Any]:
    responses = {
        status: {"description": meaning, "content": _content(body)}
        for status, (meaning, body) in sorted(answers.items())
    }
    return {"operationId": name, "summary": summary, "responses": responses}


def _content(body: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{body.__name__}"}}}
