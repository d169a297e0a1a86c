"""SQLite does not notice a damaged value, so whoever decodes one must."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from adkg.home.slashing.history import History
from adkg.home.storage import StorageError
from adkg.service import audit
from tests.support.validators import HOODI

FORMATS = Path(__file__).parents[1] / "formats"


def damage(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute(statement).rowcount


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE marks SET marks = '{'",
        "UPDATE standing SET standing = '[]'",
        "UPDATE witness SET turn = 'x'",
        "INSERT INTO standing VALUES (1, '{}')",
        "INSERT INTO witness VALUES (1, 0, '')",
    ],
)
def test_a_damaged_history_is_named_and_not_used(change, tmp_path):
    [sample] = FORMATS.glob("validators/home/slashing/*")
    folder = shutil.copytree(sample, tmp_path / "history")
    History(folder, HOODI).close()
    damage(folder / "history.sqlite", change)
    with pytest.raises(StorageError, match=r"history\.sqlite: .* move it aside"):
        History(folder, HOODI)


@pytest.mark.parametrize("change", ["details = '{'", "time = 1e300", "time = 'noon'"])
def test_a_damaged_audit_log_is_named(change, tmp_path):
    path = shutil.copy(FORMATS / "service" / audit.FILE, tmp_path)
    damage(path, f"UPDATE entries SET {change}")
    with pytest.raises(StorageError, match=r"audit\.sqlite: .* move it aside"):
        list(audit.entries(tmp_path))
