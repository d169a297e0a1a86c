"""What every refusal must be like."""

from adkg.errors import AdkgError


def accepts(read, *arguments):
    """Whether it returns. An error of adkg's own is a refusal, and any other is a finding."""
    try:
        read(*arguments)
    except AdkgError as error:
        message = str(error)
    else:
        return True
    assert message.replace("\n", "").isprintable(), f"it can control the terminal: {message!r}"
    return False
