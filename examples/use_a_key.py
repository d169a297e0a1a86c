"""Sign, decrypt and toss a coin with a 5-of-7 BLS key that two faulty members helped to make."""

from io import BytesIO

import adkg

report = adkg.simulate(7, curve="bls12-381", faulty={2: "bad-share", 5: "silent"})
record, keys = report.record, list(report.keys.values())

signature = adkg.combine(record, [adkg.partial_sign(key, b"hello") for key in keys], b"hello")
adkg.verify_signature(record.curve, record.public_key, signature.value, b"hello")
print("signature:", signature.value.hex())

sealed, opened = BytesIO(), BytesIO()
adkg.encrypt(record, BytesIO(b"attack at dawn"), sealed, label="orders")
partials = [adkg.partial_decrypt(key, BytesIO(sealed.getvalue()), label="orders") for key in keys]
adkg.decrypt(record, BytesIO(sealed.getvalue()), partials, opened)
print("plaintext:", opened.getvalue().decode())

coin = adkg.coin(record, [adkg.partial_coin(key, b"draw 17") for key in keys], b"draw 17")
print("coin:", coin.value.hex())
