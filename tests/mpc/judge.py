"""Plain integers judge what the members hold."""

from adkg import mpc

ORDER = 2**252 + 27742317777372353535851937790883648493
_BLS = 0x73EDA753299D7D483339D80809A1D80553BDA402FFFE5BFEFFFFFFFF00000001
ORDERS = {
    "ristretto255": ORDER,
    "ed25519": ORDER,
    "bls12-381": _BLS,
    "bls12-381-g2": _BLS,
    "secp256k1": 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141,
}


def coefficients(points, order=ORDER):
    """Of the polynomial through these points, from the constant up to the last that is not 0."""
    total = [0] * len(points)
    for x, y in points.items():
        term = [y]
        for other in points.keys() - {x}:
            scale = pow(x - other, -1, order)
            pairs = zip([0, *term], [*term, 0], strict=True)
            term = [(lower - other * same) * scale % order for lower, same in pairs]
        total = [(a + b) % order for a, b in zip(total, term, strict=True)]
    while total and not total[-1]:
        total.pop()
    return total


def polynomials(shares, order=ORDER):
    """One for each entry of the members' lists."""
    columns = zip(*shares.values(), strict=True)
    return [coefficients(dict(zip(shares, column, strict=True)), order) for column in columns]


def rank(rows):
    rows, found = [list(row) for row in rows], 0
    while rows:
        pivot = rows.pop()
        if (i := next((i for i, value in enumerate(pivot) if value), None)) is not None:
            found += 1
            rows = [
                [(a * pivot[i] - b * row[i]) % ORDER for a, b in zip(row, pivot, strict=True)]
                for row in rows
            ]
    return found


def honest(outputs):
    return [node for node in outputs.nodes if node.status != "faulty"]


def simulate(program, n=4, **options):
    """Every honest member finishes, and none is blamed."""
    outputs, faulty = mpc.simulate(program, n, **options), set(options.get("faulty", ()))
    assert outputs.results.keys() == set(range(1, n + 1)) - faulty
    for node in honest(outputs):
        assert node.status == "done"
        assert set(node.blamed) <= faulty, node.evidence
    return outputs


def agreed(outputs):
    first, *others = outputs.results.values()
    assert all(other == first for other in others)
    return first
