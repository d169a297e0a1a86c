"""How the checker says no."""


class Refusal(Exception):
    """The vector contradicts the docs."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Refusal(problem)
