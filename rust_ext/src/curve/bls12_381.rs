//! The group G1 of BLS12-381, on blst.

use std::sync::LazyLock;

use blstrs::{G1Projective, Scalar};
use group::Group;
use zeroize::Zeroizing;

use super::table::Table;
use super::{Curve, GENERATOR_TAG};

#[derive(Clone, Copy)]
pub struct Bls12381;

static H: LazyLock<G1Projective> = LazyLock::new(|| Bls12381::hash_to_curve(GENERATOR_TAG, b"H"));
static G_TABLE: LazyLock<Table<G1Projective>> =
    LazyLock::new(|| Table::new(G1Projective::generator()));
static H_TABLE: LazyLock<Table<G1Projective>> = LazyLock::new(|| Table::new(*H));

impl Curve for Bls12381 {
    type Scalar = Scalar;
    type Point = G1Projective;

    const POINT_SIZE: usize = 48;
    /// RFC 9380's effective cofactor, section 8.8.1.
    const COFACTOR: u64 = 0xd201_0000_0001_0001;

    fn encode_scalar(scalar: &Scalar) -> [u8; 32] {
        scalar.to_bytes_be()
    }

    fn canonical_scalar(bytes: &[u8; 32]) -> Option<Scalar> {
        Scalar::from_bytes_be(bytes).into()
    }

    fn reduce(bytes: &[u8; 64]) -> Scalar {
        Scalar::from_be_bytes_mod_order(bytes)
    }

    fn hash_to_curve(tag: &[u8], message: &[u8]) -> G1Projective {
        G1Projective::hash_to_curve(message, tag, &[])
    }

    fn h() -> G1Projective {
        *H
    }

    fn mul_g(scalar: &Scalar) -> G1Projective {
        G_TABLE.mul(&Zeroizing::new(scalar.to_bytes_le()))
    }

    fn mul_h(scalar: &Scalar) -> G1Projective {
        H_TABLE.mul(&Zeroizing::new(scalar.to_bytes_le()))
    }

    fn multi_exp(terms: &[(Scalar, G1Projective)]) -> G1Projective {
        // blst inverts all the points' denominators at once, and needs at least one term.
        let (scalars, points): (Vec<_>, Vec<_>) =
            terms.iter().copied().filter(|(_, point)| !bool::from(point.is_identity())).unzip();
        if points.is_empty() {
            return G1Projective::identity();
        }
        G1Projective::multi_exp(&points, &scalars)
    }
}
