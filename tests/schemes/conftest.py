from functools import cache

import pytest

import adkg


@pytest.fixture(scope="session")
def folder_of(tmp_path_factory):
    """The homes and record of the key that `made` gives. Tests must not change them."""

    @cache
    def make(curve, domain="integers"):
        folder = tmp_path_factory.mktemp("homes") / "out"
        adkg.simulate(4, curve=curve, domain=domain, out=folder)
        return folder

    return make
