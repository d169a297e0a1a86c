use adkg_native::algebra::polynomial::{evaluate, point};
use adkg_native::curve::Curve;
use adkg_native::primitives::commitment::Commitment;
use group::Group;

use crate::support::{Torsion, scalars, shift_point};

on_every_curve!(
    commitments_open_to_the_polynomial,
    commitments_add_up,
    a_partial_point_is_refused,
    many_commitments_evaluate_as_each_does_alone
);

fn written<C: Curve>(values: &[C::Scalar], blinders: Option<&[C::Scalar]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    Commitment::<C>::write(values, blinders, &mut bytes);
    bytes
}

fn commitments_open_to_the_polynomial<C: Curve>() {
    let (values, blinders) = (scalars::<C>("values", 4), scalars::<C>("blinders", 4));
    let feldman = Commitment::<C>::read(&written::<C>(&values, None)).unwrap();
    let pedersen = Commitment::<C>::read(&written::<C>(&values, Some(&blinders))).unwrap();
    for member in [0, 1, 2, 7, 1024] {
        let value = C::Point::generator() * evaluate(&values, point(member));
        assert_eq!(feldman.evaluate(member), value);
        assert_eq!(pedersen.evaluate(member), value + C::h() * evaluate(&blinders, point(member)));
    }
    assert_eq!(feldman.coefficients(), values.iter().map(C::mul_g).collect::<Vec<_>>());
}

fn commitments_add_up<C: Curve>() {
    let read = |label| Commitment::<C>::read(&written::<C>(&scalars::<C>(label, 3), None)).unwrap();
    let mut sum = read("a");
    sum.add(&read("b"));
    assert_eq!(sum.evaluate(5), read("a").evaluate(5) + read("b").evaluate(5));
}

fn a_partial_point_is_refused<C: Curve>() {
    let bytes = written::<C>(&scalars::<C>("values", 2), None);
    assert!(Commitment::<C>::read(&bytes[..bytes.len() - 1]).is_err());
}

fn many_commitments_evaluate_as_each_does_alone<C: Curve>() {
    let bytes = written::<C>(&scalars::<C>("values", 22), None);
    let invalid = [&bytes[..C::POINT_SIZE], &vec![0xff; C::POINT_SIZE]].concat();
    let mut encoded: Vec<_> = bytes.chunks(2 * C::POINT_SIZE).collect();
    encoded.splice(3..3, [&invalid, &bytes[..C::POINT_SIZE + 1], &[]]);
    let alone = |bytes: &&[u8]| Commitment::<C>::read(bytes).map(|read| read.evaluate(6));
    let values = Commitment::<C>::evaluate_each(&encoded, 6);
    assert_eq!(values, Vec::from_iter(encoded.iter().map(alone)));
    assert_eq!(values.iter().filter(|value| value.is_err()).count(), 2);
}

on_curves_with_torsion!(parts_outside_the_group_do_not_change_what_a_commitment_means);

fn parts_outside_the_group_do_not_change_what_a_commitment_means<C: Torsion>() {
    let bytes = written::<C>(&scalars::<C>("values", 3), None);
    let clean = Commitment::<C>::read(&bytes).unwrap();
    for extra in C::torsion() {
        for position in 0..3 {
            let mut bytes = bytes.clone();
            shift_point::<C>(&mut bytes, position * C::POINT_SIZE, extra);
            let tainted = Commitment::<C>::read(&bytes).unwrap();
            assert_eq!(tainted.coefficients(), clean.coefficients());
            assert!((0..=12).all(|member| tainted.evaluate(member) == clean.evaluate(member)));
        }
    }
}

#[test]
fn a_hint_serves_only_its_own_point() {
    use adkg_native::curve::Bls12381 as C;
    let point = C::h();
    let (bytes, hint) = (C::encode_point(&point), C::hint(&point));
    assert_eq!(C::decode_with_hint(&bytes, &hint), Ok(point));
    assert!(C::decode_with_hint(&bytes, &C::hint(&-point)).is_err());
    assert!(C::decode_with_hint(&bytes, &hint[1..]).is_err());
    let mut off_the_curve = hint.clone();
    off_the_curve[47] ^= 1;
    assert!(C::decode_with_hint(&bytes, &off_the_curve).is_err());

    // The identity, and the point of order 3 with x = 0, under all flags.
    for (flags, y) in (0..8).flat_map(|flags| [(flags << 5, 0), (flags << 5, 2)]) {
        let (mut bytes, mut hint) = ([0; 48], [0; 48]);
        (bytes[0], hint[47]) = (flags, y);
        let hinted = C::decode_with_hint(&bytes, &hint);
        assert_eq!(hinted.is_ok(), (flags, y) == (0xc0, 0));
        assert!(hinted.is_err() || hinted == C::decode_uncleared(&bytes));
    }
}
