//! The prime-order subgroup of edwards25519 (RFC 8032), on curve25519-dalek.

use std::sync::LazyLock;

use curve25519_dalek::edwards::{CompressedEdwardsY, EdwardsBasepointTable};
use curve25519_dalek::traits::{BasepointTable, VartimeMultiscalarMul};
use curve25519_dalek::{EdwardsPoint, Scalar};
use sha2::Sha512;

use super::lanes::Encoding;
use super::ristretto255::Ristretto255;
use super::traits::{Curve, GENERATOR_TAG, SCALAR_SIZE, WIDE_SIZE};
use crate::{Invalid, Result, ensure};

#[derive(Clone, Copy)]
pub struct Ed25519;

static H: LazyLock<EdwardsPoint> = LazyLock::new(|| Ed25519::hash_to_curve(GENERATOR_TAG, b"H"));
static H_TABLE: LazyLock<EdwardsBasepointTable> =
    LazyLock::new(|| EdwardsBasepointTable::create(&H));

impl Curve for Ed25519 {
    type Scalar = Scalar;
    type Point = EdwardsPoint;

    const NAME: &str = "ed25519";
    const POINT_SIZE: usize = 32;
    const COFACTOR: u64 = 8;
    const IN_LANES: Option<Encoding> = Some(Encoding::Ed25519);

    const IS_BIG_ENDIAN: bool = false;

    fn encode_scalar(scalar: &Scalar) -> [u8; SCALAR_SIZE] {
        Ristretto255::encode_scalar(scalar)
    }

    fn canonical_scalar(bytes: &[u8; SCALAR_SIZE]) -> Option<Scalar> {
        Ristretto255::canonical_scalar(bytes)
    }

    fn reduce(bytes: &[u8; WIDE_SIZE]) -> Scalar {
        Ristretto255::reduce(bytes)
    }

    fn hash_to_curve(tag: &[u8], message: &[u8]) -> EdwardsPoint {
        EdwardsPoint::hash_to_curve::<Sha512>(&[message], &[tag])
    }

    fn h() -> EdwardsPoint {
        *H
    }

    fn mul_g(scalar: &Scalar) -> EdwardsPoint {
        EdwardsPoint::mul_base(scalar)
    }

    fn mul_h(scalar: &Scalar) -> EdwardsPoint {
        &*H_TABLE * scalar
    }

    fn mul_add_g(a: &Scalar, point: &EdwardsPoint, b: &Scalar) -> EdwardsPoint {
        EdwardsPoint::vartime_double_scalar_mul_basepoint(a, point, b)
    }

    fn multi_exp(terms: &[(Scalar, EdwardsPoint)]) -> EdwardsPoint {
        let scalars = terms.iter().map(|(scalar, _)| scalar);
        let points = terms.iter().map(|(_, point)| point);
        EdwardsPoint::vartime_multiscalar_mul(scalars, points)
    }

    fn decode_point(bytes: &[u8]) -> Result<EdwardsPoint> {
        let point = Self::decode_uncleared(bytes)?;
        // The order times the point is zero. The time depends on the scalar alone, which is fixed,
        // and is half that of dalek's `is_torsion_free`.
        let all_but_once =
            EdwardsPoint::vartime_double_scalar_mul_basepoint(&-Scalar::ONE, &point, &Scalar::ZERO);
        ensure(all_but_once == -point, "a point is not in the group")?;
        Ok(point)
    }

    fn decode_uncleared(bytes: &[u8]) -> Result<EdwardsPoint> {
        let encoded = CompressedEdwardsY::from_slice(bytes);
        let encoded = encoded.or(Err(Invalid("a point has the wrong length")))?;
        let point = encoded.decompress().ok_or(Invalid("a point is not on the curve"))?;
        // dalek also accepts y >= p and a negative zero x. Both need y to be next to 0 or to p,
        // so only such a point is worth encoding again.
        let middle = &bytes[1..Self::POINT_SIZE - 1];
        let is_near_zero = middle.iter().all(|byte| *byte == 0);
        let is_near_p = middle.iter().all(|byte| *byte == 0xff);
        if is_near_zero || is_near_p {
            ensure(point.compress() == encoded, "a point's encoding is not canonical")?;
        }
        Ok(point)
    }
}
