from functools import cache

import pytest

from tests.presigned.support import CURVES, ECDSA, sample_homes, signers_of


@pytest.fixture(scope="session")
def signers_on(tmp_path_factory):
    """Four simulated members, who know each other's class-group keys."""
    homes = cache(lambda curve: sample_homes(curve, tmp_path_factory.mktemp("pool") / "homes"))
    made = cache(lambda curve, presignatures: signers_of(homes(curve), presignatures))
    return lambda curve, presignatures=2: made(curve, presignatures).fork()


@pytest.fixture(params=CURVES)
def signers(request, signers_on):
    return signers_on(request.param)


@pytest.fixture
def homes(tmp_path):
    return sample_homes(ECDSA, tmp_path / "homes")
