"""The published vectors are what the code does today, and each shows what it is there for."""

import json

import pytest

from tests.model.make_vectors import FOLDER, to_text, vectors

pytestmark = pytest.mark.model

PUBLISHED = sorted(file.stem for file in FOLDER.glob("*.json"))


@pytest.fixture(scope="module")
def made():
    return vectors()


def published(name):
    return (FOLDER / f"{name}.json").read_text(encoding="utf-8")


def test_every_vector_is_published(made):
    assert sorted(made) == PUBLISHED


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_code_reproduces_the_published_file(made, name):
    assert to_text(made[name]).splitlines() == published(name).splitlines()


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("complaint", {"PIECE", "COMPLAIN", "HELP"}),
        ("denounce", {"SPELL", "GATHER", "FRAGMENT", "DENOUNCE", "HELP"}),
        ("dissemination", {"NEED", "YOURS", "MINE", "COMPLAIN", "HELP"}),
        ("coin", {"COIN"}),
        ("reshare", {"HANDOVER", "FETCH", "OUTCOME"}),
        ("key-set-reshare", {"HANDOVER", "PIECE"}),
        ("options", {"FETCH", "OUTCOME"}),
    ],
)
def test_a_vector_has_its_rare_messages(name, kinds):
    assert kinds <= {message["kind"] for message in json.loads(published(name))["messages"]}


@pytest.mark.parametrize("name", ["complaint", "denounce", "dissemination"])
def test_a_recovered_share_goes_into_the_key(name):
    vector = json.loads(published(name))
    assert vector["fault"]["dealer"] in vector["record"]["dealers"]


def test_a_coin_is_tossed():
    assert json.loads(published("coin"))["coins"]
