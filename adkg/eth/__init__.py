"""Ethereum validators: the counterparts of `adkg eth`. See docs/validators.md."""

from adkg.eth.deposit_data import deposits
from adkg.eth.exits import exit
from adkg.eth.histories import export_slashing, import_slashing, resume

__all__ = ["deposits", "exit", "export_slashing", "import_slashing", "resume"]
