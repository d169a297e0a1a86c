//! The groups G1 and G2 of BLS12-381, on blst.

use std::sync::LazyLock;

use blst::MultiPoint;
use blstrs::{G1Affine, G1Projective, G2Affine, G2Projective, Scalar};
use group::Group;
use zeroize::Zeroizing;

use super::buckets;
use super::fixed_base::Table;
use super::traits::{Curve, GENERATOR_TAG, SCALAR_SIZE, Twin, WIDE_SIZE};
use crate::{Invalid, Result};

/// The group G1.
#[derive(Clone, Copy)]
pub struct Bls12381;

/// The group G2.
#[derive(Clone, Copy)]
pub struct Bls12381G2;

/// A group whose points blst can sum in bulk, from the affine form in which they are decoded.
pub trait Pippenger: Curve<Scalar = Scalar> {
    type Affine: Copy + Send + Sync;

    /// The point's affine form, or None for the identity, which has none.
    fn to_affine(point: &Self::Point) -> Option<Self::Affine>;
    /// The same for many points, of which none is the identity, at the cost of one inversion.
    fn all_to_affine(points: &[Self::Point]) -> Vec<Self::Affine>;
    /// The weighted sum of equally many points and weights. Variable time.
    fn pippenger(points: &[Self::Affine], weights: &[Scalar]) -> Self::Point;
}

/// From this many points on, a sum uses our own buckets and every core. Below it blst's is as
/// quick, and a node in a local cluster starts no thread pool.
const MANY_POINTS: usize = 1024;

const SCALAR_BITS: usize = 255;

/// What the two groups have in common: everything but their types.
macro_rules! group_of_bls12_381 {
    ($curve:ty, $point:ident, $affine:ident, $raw:ident, $raws:ident, {$($own:tt)*}) => {
        impl Pippenger for $curve {
            type Affine = blst::$raw;

            fn to_affine(point: &$point) -> Option<blst::$raw> {
                if Self::is_identity(point) {
                    return None;
                }
                Some(*$affine::from(point).as_ref())
            }

            fn all_to_affine(points: &[$point]) -> Vec<blst::$raw> {
                if points.is_empty() {
                    return Vec::new();
                }
                let raw: Vec<_> = points.iter().map(|point| *point.as_ref()).collect();
                blst::$raws::from(&raw).as_slice().to_vec()
            }

            fn pippenger(points: &[blst::$raw], weights: &[Scalar]) -> $point {
                let weights: Vec<_> = weights.iter().map(Scalar::to_bytes_le).collect();
                if points.len() >= MANY_POINTS {
                    let coordinates = |i: usize| (points[i].x.into(), points[i].y.into());
                    let lift = |(x, y)| $point::from($affine::from_raw_unchecked(x, y, false));
                    return buckets::multi_exp(&weights, coordinates, lift);
                }
                let mut sum = $point::identity();
                if !points.is_empty() {
                    // The weights of a batch check are half as long, and take half the time.
                    let is_short = weights.iter().all(|weight| weight[16..] == [0; 16]);
                    let bits = if is_short { 128 } else { SCALAR_BITS };
                    let bytes = weights.iter().flat_map(|weight| &weight[..bits.div_ceil(8)]);
                    *sum.as_mut() = points.mult(&bytes.copied().collect::<Vec<_>>(), bits);
                }
                sum
            }
        }

        impl Curve for $curve {
            type Scalar = Scalar;
            type Point = $point;

            $($own)*

            const IS_BIG_ENDIAN: bool = true;

            fn encode_scalar(scalar: &Scalar) -> [u8; SCALAR_SIZE] {
                scalar.to_bytes_be()
            }

            fn canonical_scalar(bytes: &[u8; SCALAR_SIZE]) -> Option<Scalar> {
                Scalar::from_bytes_be(bytes).into()
            }

            fn reduce(bytes: &[u8; WIDE_SIZE]) -> Scalar {
                Scalar::from_be_bytes_mod_order(bytes)
            }

            fn hash_to_curve(tag: &[u8], message: &[u8]) -> $point {
                $point::hash_to_curve(message, tag, &[])
            }

            fn h() -> $point {
                static H: LazyLock<$point> =
                    LazyLock::new(|| <$curve>::hash_to_curve(GENERATOR_TAG, b"H"));
                *H
            }

            fn multi_exp(terms: &[(Scalar, $point)]) -> $point {
                multi_exp::<Self>(terms)
            }
        }
    };
}

static G_TABLE: LazyLock<Table<G1Projective>> =
    LazyLock::new(|| Table::new(G1Projective::generator()));
static H_TABLE: LazyLock<Table<G1Projective>> = LazyLock::new(|| Table::new(Bls12381::h()));

group_of_bls12_381!(Bls12381, G1Projective, G1Affine, blst_p1_affine, p1_affines, {
    const NAME: &str = "bls12-381";
    const POINT_SIZE: usize = 48;
    /// RFC 9380's effective cofactor, section 8.8.1.
    const COFACTOR: u64 = 0xd201_0000_0001_0001;
    /// A hint is the y-coordinate. Finding it takes five times as long as a step of Horner's rule.
    const HINT_SIZE: usize = 48;

    fn hint(point: &G1Projective) -> Vec<u8> {
        G1Affine::from(point).to_uncompressed()[Self::POINT_SIZE..].to_vec()
    }

    fn decode_with_hint(bytes: &[u8], hint: &[u8]) -> Result<G1Projective> {
        const COMPRESSION_AND_SIGN: u8 = 0b1010_0000;
        let wrong = Invalid("a point is not on the curve, or its hint is wrong");
        let mut whole: [u8; 96] = [bytes, hint].concat().try_into().or(Err(wrong))?;
        whole[0] &= !COMPRESSION_AND_SIGN;
        // This leaves out only the check of the subgroup.
        let point: Option<G1Affine> = G1Affine::from_uncompressed_unchecked(&whole).into();
        point.filter(|point| point.to_compressed() == bytes).map(Into::into).ok_or(wrong)
    }

    fn mul_g(scalar: &Scalar) -> G1Projective {
        G_TABLE.mul(&Zeroizing::new(scalar.to_bytes_le()))
    }

    fn mul_h(scalar: &Scalar) -> G1Projective {
        H_TABLE.mul(&Zeroizing::new(scalar.to_bytes_le()))
    }
});

group_of_bls12_381!(Bls12381G2, G2Projective, G2Affine, blst_p2_affine, p2_affines, {
    const NAME: &str = "bls12-381-g2";
    const POINT_SIZE: usize = 96;
    /// Nothing is committed to in G2, so every point is checked and none needs clearing.
    const COFACTOR: u64 = 1;

    fn mul_g(scalar: &Scalar) -> G2Projective {
        G2Projective::generator() * scalar
    }

    fn mul_h(scalar: &Scalar) -> G2Projective {
        Self::h() * scalar
    }

    fn decode_uncleared(bytes: &[u8]) -> Result<G2Projective> {
        Self::decode_point(bytes)
    }
});

fn multi_exp<C: Pippenger>(terms: &[(Scalar, C::Point)]) -> C::Point {
    // The identity adds nothing to the sum, and has no affine form.
    let finite = terms.iter().copied().filter(|(_, point)| !C::is_identity(point));
    let (weights, points): (Vec<_>, Vec<_>) = finite.unzip();
    C::pippenger(&C::all_to_affine(&points), &weights)
}

/// Whether `e(left) = e(right)`.
pub fn pairings_equal(
    left: (G1Projective, G2Projective),
    right: (G1Projective, G2Projective),
) -> bool {
    blst::blst_fp12::finalverify(&miller_loop(left), &miller_loop(right))
}

fn miller_loop((p, q): (G1Projective, G2Projective)) -> blst::blst_fp12 {
    match (Bls12381::to_affine(&p), Bls12381G2::to_affine(&q)) {
        (Some(p), Some(q)) => blst::blst_fp12::miller_loop(&q, &p),
        // A pairing with the identity is 1, which is the default.
        _ => blst::blst_fp12::default(),
    }
}

impl Twin<Bls12381> for Bls12381G2 {
    const IS_OTHER_GROUP: bool = true;

    fn of(_: G1Projective, claimed: &[u8]) -> Result<G2Projective> {
        Self::decode_point(claimed)
    }

    fn same_logarithm(work: G1Projective, twin: G2Projective) -> bool {
        pairings_equal((work, G2Projective::generator()), (G1Projective::generator(), twin))
    }
}
