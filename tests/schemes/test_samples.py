"""Files that version 1 of the formats wrote still open. Never regenerate them."""

import codecs
from io import BytesIO
from pathlib import Path

import pytest

import adkg

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def record():
    return adkg.Record.load(SAMPLES / "record.json")


def pile(kind):
    return sorted(SAMPLES.glob(f"{kind}-*.json"))


def test_stored_signature_partials_combine(record):
    assert (
        adkg.combine(record, pile("signature"), b"hello").value.hex().startswith("894d051b33fb47aa")
    )


def test_stored_coin_partials_give_the_same_coin(record):
    assert adkg.coin(record, pile("coin"), b"draw 17").value.hex().startswith("7561f5e29742adc3")


def test_a_stored_ciphertext_decrypts(record):
    with (SAMPLES / "letter.adkg").open("rb") as source:
        assert adkg.decrypt(record, source, pile("decryption"), target := BytesIO()) == []
    assert target.getvalue() == b"attack at dawn\n"


@pytest.mark.parametrize("kind", ["signature", "coin", "decryption"])
def test_partials_are_written_as_they_were(kind):
    assert adkg.Partial.load(path := pile(kind)[0]).to_json() == path.read_text()


def test_a_partial_redirected_by_a_windows_shell_is_the_same(tmp_path):
    original, copy = pile("signature")[0], tmp_path / "partial.json"
    text = original.read_text().replace("\n", "\r\n")
    copy.write_bytes(codecs.BOM_UTF16_LE + text.encode("utf-16-le"))
    assert adkg.Partial.load(copy) == adkg.Partial.load(original)
