//! secp256k1, on k256. The identity is encoded as 33 zero bytes.

use std::sync::LazyLock;

use ff::{FromUniformBytes, PrimeField};
use group::{CurveAffine, GroupEncoding};
use hash2curve::{ExpandMsgXmd, hash_from_bytes};
use k256::elliptic_curve::ops::LinearCombination;
use k256::elliptic_curve::point::AffineCoordinates;
use k256::{ProjectivePoint, Scalar};
use sha2::Sha256;
use subtle::ConditionallySelectable;
use zeroize::Zeroizing;

use super::fixed_base::Table;
use super::traits::{Curve, GENERATOR_TAG, SCALAR_SIZE, WIDE_SIZE, point_repr};
use crate::{Invalid, Result, ensure};

// The first byte of a point's encoding is one of these tags (SEC 1, section 2.3.3).
const IDENTITY: u8 = 0;
const EVEN_Y: u8 = 2;
const ODD_Y: u8 = 3;

/// k256 keeps kilobytes of tables for each term of a sum, and gains little from longer ones.
const TERMS_AT_ONCE: usize = 128;

#[derive(Clone, Copy)]
pub struct Secp256k1;

static H: LazyLock<ProjectivePoint> =
    LazyLock::new(|| Secp256k1::hash_to_curve(GENERATOR_TAG, b"H"));
static H_TABLE: LazyLock<Table<ProjectivePoint>> = LazyLock::new(|| Table::new(*H));

impl Curve for Secp256k1 {
    type Scalar = Scalar;
    type Point = ProjectivePoint;

    const NAME: &str = "secp256k1";
    const POINT_SIZE: usize = 33;
    const COFACTOR: u64 = 1;

    const IS_BIG_ENDIAN: bool = true;

    fn encode_scalar(scalar: &Scalar) -> [u8; SCALAR_SIZE] {
        scalar.to_bytes().into()
    }

    fn canonical_scalar(bytes: &[u8; SCALAR_SIZE]) -> Option<Scalar> {
        Scalar::from_repr((*bytes).into()).into()
    }

    fn reduce(bytes: &[u8; WIDE_SIZE]) -> Scalar {
        Scalar::from_uniform_bytes(bytes)
    }

    fn hash_to_curve(tag: &[u8], message: &[u8]) -> ProjectivePoint {
        hash_from_bytes::<k256::Secp256k1, ExpandMsgXmd<Sha256>>(&[message], &[tag])
            .expect("the tag is not empty")
    }

    fn h() -> ProjectivePoint {
        *H
    }

    fn mul_g(scalar: &Scalar) -> ProjectivePoint {
        ProjectivePoint::mul_by_generator(scalar)
    }

    fn mul_h(scalar: &Scalar) -> ProjectivePoint {
        let mut little_endian = Zeroizing::new(Self::encode_scalar(scalar));
        little_endian.reverse();
        H_TABLE.mul(&little_endian)
    }

    fn multi_exp(terms: &[(Scalar, ProjectivePoint)]) -> ProjectivePoint {
        let sum = |terms: &[(Scalar, ProjectivePoint)]| {
            let terms: Vec<_> = terms.iter().map(|(scalar, point)| (*point, *scalar)).collect();
            ProjectivePoint::lincomb_vartime(&terms[..])
        };
        terms.chunks(TERMS_AT_ONCE).map(sum).sum()
    }

    /// k256's own encoder looks the tag up in a table, and the point of a decryption is secret.
    fn encode_point(point: &ProjectivePoint) -> Vec<u8> {
        let affine = point.to_affine();
        let mut tag = u8::conditional_select(&EVEN_Y, &ODD_Y, affine.y_is_odd());
        tag.conditional_assign(&IDENTITY, affine.is_identity());
        [&[tag][..], &affine.x()].concat()
    }

    fn decode_point(bytes: &[u8]) -> Result<ProjectivePoint> {
        let repr = point_repr::<Self>(bytes)?;
        // k256 would also read the "compact" tag 5, a second encoding of half the points.
        let is_canonical = matches!(bytes[0], IDENTITY | EVEN_Y | ODD_Y);
        ensure(is_canonical, "a point's encoding is not canonical")?;
        Option::from(ProjectivePoint::from_bytes(&repr))
            .ok_or(Invalid("a point is not on the curve"))
    }

    fn decode_uncleared(bytes: &[u8]) -> Result<ProjectivePoint> {
        Self::decode_point(bytes)
    }
}
