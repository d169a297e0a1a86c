use adkg_native::algebra::polynomial::geometric;
use adkg_native::curve::{
    Bls12381, Bls12381G2, Curve, Ed25519, Ristretto255, Secp256k1, mul_small,
};
use ff::Field;
use group::{Group, GroupEncoding};
use proptest::prelude::*;

use crate::support::{Torsion, scalars, seeded, times};

on_every_group!(
    small_multiples_match_plain_multiplication,
    fixed_base_tables_match_plain_multiplication,
    multi_exp_matches_the_plain_sum,
    multi_exp_takes_identities_zeros_and_repeats,
    only_canonical_scalars_decode,
    only_canonical_points_decode,
    points_encode_as_in_their_library,
    the_second_generator_is_hashed_from_its_label,
);

fn small_multiples_match_plain_multiplication<C: Curve>() {
    let around_powers = (7..64).flat_map(|i| [(1 << i) - 1, 1 << i, (1 << i) + 1]);
    let patterns = [u64::MAX, u64::MAX / 3, u64::MAX / 3 * 2, u64::MAX / 7, C::COFACTOR];
    for factor in (0..1100).chain(around_powers).chain(patterns) {
        assert_eq!(mul_small(&C::h(), factor), C::h() * C::Scalar::from(factor), "{factor}");
    }
    assert_eq!(mul_small(&C::Point::identity(), 7), C::Point::identity());
}

fn fixed_base_tables_match_plain_multiplication<C: Curve>() {
    let small = (0..=33).map(C::Scalar::from).flat_map(|scalar| [scalar, -scalar]);
    let powers = geometric(C::Scalar::ONE, C::Scalar::from(2)).take(256);
    // One digit throughout: 8 and 9 are where signed digits start to carry.
    let ones: C::Scalar = geometric(C::Scalar::ONE, C::Scalar::from(16)).take(63).sum();
    let runs = (1..16).map(|digit| ones * C::Scalar::from(digit));
    let edges = small.chain(powers.flat_map(|power| [power, power - C::Scalar::ONE])).chain(runs);
    for scalar in edges.chain(scalars::<C>("random", 50)) {
        assert_eq!(C::mul_g(&scalar), C::Point::generator() * scalar);
        assert_eq!(C::mul_h(&scalar), C::h() * scalar);
    }
}

fn assert_sum<C: Curve>(terms: &[(C::Scalar, C::Point)]) {
    assert_eq!(C::multi_exp(terms), terms.iter().map(|(scalar, point)| *point * scalar).sum());
}

fn multi_exp_matches_the_plain_sum<C: Curve>() {
    let points = scalars::<C>("points", 200).into_iter().map(|scalar| C::mul_g(&scalar));
    let terms: Vec<_> = scalars::<C>("weights", 200).into_iter().zip(points).collect();
    // The libraries change their algorithm at 32 and at 190 terms.
    for count in [0, 1, 2, 3, 31, 32, 33, 200] {
        assert_sum::<C>(&terms[..count]);
    }
}

fn multi_exp_takes_identities_zeros_and_repeats<C: Curve>() {
    let (x, h, identity) = (scalars::<C>("weight", 1)[0], C::h(), C::Point::identity());
    let odd = [(x, identity), (C::Scalar::ZERO, h), (x, h), (x, -h), (-C::Scalar::ONE, h)];
    for first in odd {
        assert_sum::<C>(&[first]);
        for second in odd {
            assert_sum::<C>(&[first, second]);
            assert_sum::<C>(&[first, second].repeat(20));
        }
    }
}

fn only_canonical_scalars_decode<C: Curve>() {
    let largest = C::encode_scalar(&-C::Scalar::ONE);
    assert_eq!(C::decode_scalar(&largest), Ok(-C::Scalar::ONE));
    let mut order = largest;
    order[C::encode_scalar(&C::Scalar::ONE).iter().position(|byte| *byte == 1).unwrap()] += 1;
    for bytes in [&order[..], &[255; 32], &[0; 31], &[0; 33], &[]] {
        assert!(C::decode_scalar(bytes).is_err());
    }
}

fn points_encode_as_in_their_library<C: Curve>() {
    for scalar in scalars::<C>("random", 20) {
        let point = C::mul_g(&scalar);
        let opposite = -point;
        for point in [point, opposite, point + opposite, C::Point::identity()] {
            assert_eq!(C::encode_point(&point), point.to_bytes().as_ref());
        }
    }
}

fn only_canonical_points_decode<C: Curve>() {
    for point in [C::h(), C::Point::identity()] {
        let valid = C::encode_point(&point);
        assert_eq!(C::decode_point(&valid), Ok(point));
        assert!(C::decode_point(&valid[1..]).is_err());
        for bit in 0..8 * C::POINT_SIZE {
            let mut bytes = valid.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            for decoded in [C::decode_point(&bytes), C::decode_uncleared(&bytes)].iter().flatten() {
                assert_eq!(C::encode_point(decoded), bytes);
            }
        }
    }
}

fn the_second_generator_is_hashed_from_its_label<C: Curve>() {
    assert_eq!(C::h(), C::hash_to_curve(b"adkg-v1-generator", b"H"));
}

on_curves_with_torsion!(clearing_the_cofactor_removes_all_that_lies_outside_the_group);

fn clearing_the_cofactor_removes_all_that_lies_outside_the_group<C: Torsion>() {
    for extra in C::torsion() {
        assert!(C::decode_point(&C::encode_point(&extra)).is_err());
        let encoded = C::encode_point(&(C::h() + extra));
        assert!(C::decode_point(&encoded).is_err());
        let cleared = C::clear_cofactor(&C::decode_uncleared(&encoded).unwrap());
        assert_eq!(cleared * C::cofactor_inverse(), C::h());
    }
}

#[test]
fn g1_has_neighbours_of_small_order() {
    let [three, eleven, _] = Bls12381::torsion();
    assert!(bool::from(times(three, &[3]).is_identity() & times(eleven, &[11]).is_identity()));
}

fn is_refused<C: Curve>(bytes: &[u8]) -> bool {
    C::decode_point(bytes).is_err() && C::decode_uncleared(bytes).is_err()
}

#[test]
fn ed25519_refuses_every_second_encoding() {
    let encoding = |low: u8, fill: u8, high: u8| [&[low][..], &[fill; 30], &[high]].concat();
    // Every y from p to 2^255 - 1, with either sign.
    for (low, high) in (0xed..=0xff).flat_map(|low| [(low, 0x7f), (low, 0xff)]) {
        assert!(is_refused::<Ed25519>(&encoding(low, 0xff, high)), "{low}, {high}");
    }
    // x is zero where y is 1 or -1, and then has no sign.
    for (low, fill, high) in [(1, 0, 0), (0xec, 0xff, 0x7f)] {
        assert!(Ed25519::decode_uncleared(&encoding(low, fill, high)).is_ok());
        assert!(is_refused::<Ed25519>(&encoding(low, fill, high | 0x80)));
    }
}

#[test]
fn secp256k1_refuses_other_tags_and_an_unreduced_x() {
    let mut bytes = Secp256k1::encode_point(&Secp256k1::h());
    for tag in 0..=255 {
        bytes[0] = tag;
        assert_eq!(is_refused::<Secp256k1>(&bytes), !matches!(tag, 2 | 3), "{tag}");
        assert_eq!(is_refused::<Secp256k1>(&[&[tag][..], &[0; 32]].concat()), tag != 0, "{tag}");
    }
    assert!(Secp256k1::decode_point(&[&[2][..], &[0; 31], &[1]].concat()).is_ok());
    let p_plus_one = [&[2][..], &[0xff; 27], &[0xfe, 0xff, 0xff, 0xfc, 0x30]].concat();
    assert!(is_refused::<Secp256k1>(&p_plus_one));
}

#[test]
fn g2_refuses_points_of_the_curve_that_lie_outside_it() {
    let mut on_curve = 0;
    for x in 1..=20 {
        let mut bytes = Bls12381G2::h().to_bytes();
        bytes.as_mut()[95] ^= x;
        on_curve += blstrs::G2Projective::from_bytes_unchecked(&bytes).is_some().unwrap_u8();
        assert!(is_refused::<Bls12381G2>(bytes.as_ref()));
    }
    assert!(on_curve > 0);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_word_is_a_small_multiple(factor: u64) {
        let point = Ristretto255::h();
        prop_assert_eq!(mul_small(&point, factor), times(point, &factor.to_be_bytes()));
    }
}
