"""The policy file, its rules and its hooks."""

import asyncio
import json
import re
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from adkg import UsageError
from adkg.service import judge
from adkg.service.audit import Audit
from adkg.service.policy import Case
from adkg.service.policy_file import load_policy, parse_policy
from adkg.service.proposal import Proposal
from tests.support import loopback
from tests.support.services import certificate, key_on, rule

NOW = 1_000_000
CERTIFICATE = 'kind = "ssh-certificate"'
DOCS = Path(__file__).parents[2] / "docs"


def case_of(message, key="ca", requester="alice"):
    proposal = Proposal(public_key=b"", scheme="frost", message=message)
    kind, details = proposal.examine(key_on("ed25519").record)
    return Case(key=key, kind=kind, requester=requester, details=details)


def matches(text, case):
    return parse_policy(text).rule_for(case, NOW) is not None


@pytest.mark.parametrize(
    ("action", "line", "signed", "expected"),
    [
        ("approve", 'principals = ["a", "b"]', certificate([b"b"]), True),
        ("approve", 'principals = ["a", "b"]', certificate([b"b", b"c"]), False),
        ("approve", 'principals = ["a"]', certificate([]), False),
        ("refuse", 'principals = ["root"]', certificate([b"a", b"root"]), True),
        ("refuse", 'principals = ["root"]', certificate([]), True),
        ("ask", 'principals = ["root"]', certificate([b"a"]), False),
        ("approve", 'max_validity = "1h 30m"', certificate(valid_before=NOW + 5460), True),
        ("approve", 'max_validity = "90m"', certificate(valid_before=NOW + 5600), False),
        ("approve", "", certificate(kind=2), False),
        ("approve", 'certificate_type = "host"', certificate(kind=2), True),
        ("refuse", "", certificate(kind=2, options=[(b"x", b"y")]), True),
        ("approve", "", certificate(extensions=[b"no-touch-required"]), False),
        ("approve", "extensions = []", certificate(), False),
        ("approve", "", certificate(options=[(b"force-command", b"sh")]), False),
        ("approve", 'critical_options = {a = "b"}', certificate(options=[(b"a", b"b")]), True),
        ("approve", 'critical_options = {a = "b"}', certificate(), False),
        ("approve", "", b"a plain message", False),
    ],
    ids=range(17),
)
def test_what_a_rule_for_certificates_matches(action, line, signed, expected):
    assert matches(rule(action, CERTIFICATE, line), case_of(signed)) == expected


def test_keys_requesters_and_namespaces():
    assert matches(rule("approve", 'key = " VAL "'), case_of(b"m", key="val/7"))
    assert not matches(rule("approve", 'key = "val/1"'), case_of(b"m", key="val/17"))
    assert not matches(rule("approve", 'from = ["bob"]'), case_of(b"m"))
    signed = b"SSHSIG\0\0\0\3git\0\0\0\0\0\0\0\6sha512\0\0\0\1h"
    for namespace in ("git", "file"):
        text = rule("approve", 'kind = "ssh-signature"', f'namespaces = ["{namespace}"]')
        assert matches(text, case_of(signed)) == (namespace == "git")


@pytest.mark.parametrize(
    ("action", "line", "cause"),
    [
        ("approve", 'form = ["a"]', "'form' is unknown. Did you mean from?"),
        ("approve", 'presigning = ["a"]', "Put it above the first"),
        ("approve", 'from = "a"', "a list of one name or more"),
        ("approve", "from = []", "a list of one name or more"),
        ("approve", 'kind = "ssh"', "one of message, "),
        ("approve", 'key = "a b"', "cannot name a key"),
        ("approve", 'principals = ["a"]', 'only for kind = "ssh-certificate"'),
        ("approve", "max_per_hour = 0", "a number from 1"),
        ("approve", "max_per_hour = true", "a number from 1"),
        ("approve", f'max_validity = "8"\n{CERTIFICATE}', 'as in "90m"'),
        ("approve", f"max_validity = 8\n{CERTIFICATE}", 'as in "90m"'),
        ("refuse", f'max_validity = "8h"\n{CERTIFICATE}', "refuses takes no max_validity"),
        ("ask", 'hook = ["true"]', "a hook decides by itself"),
        ("approve", 'hook = ["/bin/true --flag"]', "not a program"),
        ("approve", "key = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_line(action, line, cause):
    text = rule("approve", 'key = "k"', "max_per_hour = 5") + "\n" + rule(action, line)
    with pytest.raises(UsageError, match=re.escape(cause)) as refusal:
        parse_policy(text, "p.toml")
    assert str(refusal.value).startswith("p.toml")
    assert "line 8" in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n[[rule]]", "line 2: this rule has no action"),
        ('\n[rule]\naction = "ask"', r"line 2: rule must be .* \[\[rule]]"),
        ("[[rules]]", "line 1: .* Did you mean rule"),
        ("version = 2", "the only version"),
    ],
)
def test_so_is_one_outside_a_rule(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_policy(text)


@pytest.mark.parametrize("page", ["service.md", "ssh.md"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_policies_in_the_docs_load_however_they_are_saved(tmp_path, page, encoding):
    [text] = re.findall("```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    (tmp_path / "p").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_policy(tmp_path / "p").rules == parse_policy(text).rules != []


def test_names_that_match_nothing_get_a_warning():
    policy = parse_policy(rule("refuse", 'key = "cA/2"', 'from = ["Bob", "eve"]'), "p")
    assert policy.unknown_names(["ca"], ["bob", "eve"]) == ["p, line 1: no member is named 'Bob'."]
    assert "no key 'ca/2'" in policy.unknown_names([], [])[0]


def verdict_of(tmp_path, script):
    hook = tmp_path / "hook"
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o700)
    (tmp_path / "p").write_text(rule("approve", 'hook = ["./hook"]'))
    claim = SimpleNamespace(
        id="ab",
        requester=b"peer",
        is_own=False,
        case=case_of(certificate(key_id=b"$(touch owned)")),
        proposal=SimpleNamespace(public_key=b"\1"),
    )

    async def main():
        audit = Audit(None)
        verdict = await judge.Judge(load_policy(tmp_path / "p"), audit, time.time).verdict(claim)
        await audit.database.close()
        await asyncio.sleep(0.01)
        return verdict

    return loopback.run(main())


def test_a_hook_gets_the_request_and_no_passphrase(tmp_path, monkeypatch):
    monkeypatch.setenv("ADKG_PASSPHRASE", "secret")
    script = f'cat > {tmp_path}/seen; test -z "$ADKG_PASSPHRASE"'
    assert verdict_of(tmp_path, script).decision == "approved"
    seen = json.loads((tmp_path / "seen").read_text())
    assert (seen["from"], seen["principals"]) == ("alice", ["deploy"])
    assert seen["key_id"] == "$(touch owned)"


@pytest.mark.parametrize(
    ("script", "reason"),
    [("exit 3", "exit status 3"), ("kill -9 $$", "exit status -9"), ("sleep 60", "did not answer")],
)
def test_only_status_0_in_time_approves(tmp_path, monkeypatch, script, reason):
    if "sleep" in script:
        monkeypatch.setattr(judge, "HOOK_SECONDS", 0.1)
    verdict = verdict_of(tmp_path, script)
    assert verdict.decision == "refused"
    assert reason in verdict.reason
