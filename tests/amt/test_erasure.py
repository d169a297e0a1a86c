import pytest

from adkg import UsageError, amt


def test_an_erased_share_is_gone_and_the_others_still_reconstruct():
    sharings = {j: key.sharing for j, key in amt.simulate(3).keys.items()}
    secret, _ = sharings[2].reconstruct({j: sharings[j].reveal() for j in (1, 2)})
    sharings[1].erase()
    with pytest.raises(UsageError, match="erased"):
        sharings[1].reveal()
    assert sharings[1].reconstruct({j: sharings[j].reveal() for j in (2, 3)}) == (secret, [])
