//! The traits that a group implements, so that every protocol runs on it.

use ff::{Field, PrimeField};
use group::{Group, GroupEncoding};
use zeroize::{Zeroize, Zeroizing};

use super::lanes::Encoding;
use super::small_multiple::mul_small;
use crate::{Invalid, Result, ensure};

pub const SCALAR_SIZE: usize = 32;
/// So many uniform bytes reduce to a scalar with no noticeable bias.
pub const WIDE_SIZE: usize = 2 * SCALAR_SIZE;

/// The domain separation tag under which each group hashes its second generator.
pub(super) const GENERATOR_TAG: &[u8] = b"adkg-v1-generator";

/// Secret scalars, wiped on drop.
pub type Scalars<C> = Zeroizing<Vec<<C as Curve>::Scalar>>;

pub trait Curve: Copy + Send + Sync + 'static {
    type Scalar: PrimeField + Zeroize;
    /// `point * scalar` runs in constant time.
    type Point: Group<Scalar = Self::Scalar> + GroupEncoding;

    /// What ceremony files and the command line call it.
    const NAME: &str;
    const POINT_SIZE: usize;
    /// Multiplying by this maps any point of the curve into the prime-order group.
    const COFACTOR: u64;
    /// How the vector kernels read its points, if they can.
    const IN_LANES: Option<Encoding> = None;

    /// The size of a *hint*: what spares a point's decoder its square root, where that is worth it.
    const HINT_SIZE: usize = 0;

    /// The byte order of scalars, in the three functions below.
    const IS_BIG_ENDIAN: bool;

    fn encode_scalar(scalar: &Self::Scalar) -> [u8; SCALAR_SIZE];
    /// The scalar that the bytes encode, or None if they are not below the group order.
    fn canonical_scalar(bytes: &[u8; SCALAR_SIZE]) -> Option<Self::Scalar>;
    /// A uniform scalar from uniform bytes.
    fn reduce(bytes: &[u8; WIDE_SIZE]) -> Self::Scalar;
    /// RFC 9380's random-oracle suite for this group. The tag must not be empty.
    fn hash_to_curve(tag: &[u8], message: &[u8]) -> Self::Point;
    /// The second generator H, whose logarithm nobody knows.
    fn h() -> Self::Point;
    /// `scalar * G`, in constant time.
    fn mul_g(scalar: &Self::Scalar) -> Self::Point;
    /// `scalar * H`, in constant time.
    fn mul_h(scalar: &Self::Scalar) -> Self::Point;
    /// The weighted sum of points of the prime-order group. Variable time: public scalars only.
    fn multi_exp(terms: &[(Self::Scalar, Self::Point)]) -> Self::Point;

    /// The sum of `weights[i] * points[i]`. Variable time: public weights only.
    fn weighted_sum(
        weights: impl IntoIterator<Item = Self::Scalar>,
        points: impl IntoIterator<Item = Self::Point>,
    ) -> Self::Point {
        let terms: Vec<_> = weights.into_iter().zip(points).collect();
        Self::multi_exp(&terms)
    }

    /// `a * point + b * G`. Variable time: public scalars only.
    fn mul_add_g(a: &Self::Scalar, point: &Self::Point, b: &Self::Scalar) -> Self::Point {
        Self::multi_exp(&[(*a, *point), (*b, Self::Point::generator())])
    }

    /// The Pedersen commitment `value * G + blinder * H`, in constant time.
    fn commit(value: &Self::Scalar, blinder: &Self::Scalar) -> Self::Point {
        Self::mul_g(value) + Self::mul_h(blinder)
    }

    fn decode_scalar(bytes: &[u8]) -> Result<Self::Scalar> {
        let bytes = bytes.try_into().or(Err(Invalid("a scalar has the wrong length")))?;
        Self::canonical_scalar(bytes).ok_or(Invalid("a scalar is not below the group order"))
    }

    /// Public scalars that lie one after another.
    fn decode_scalars(bytes: &[u8]) -> Result<Vec<Self::Scalar>> {
        bytes.chunks(SCALAR_SIZE).map(Self::decode_scalar).collect()
    }

    /// Secret scalars. Their room is reserved at once, since a growing vector would leave copies.
    fn decode_secret_scalars(encoded: &[&[u8]]) -> Result<Scalars<Self>> {
        let mut scalars = Zeroizing::new(Vec::with_capacity(encoded.len()));
        for bytes in encoded {
            scalars.push(Self::decode_scalar(bytes)?);
        }
        Ok(scalars)
    }

    fn encode_point(point: &Self::Point) -> Vec<u8> {
        point.to_bytes().as_ref().to_vec()
    }

    /// The points, one after another.
    fn encode_points<'a>(points: impl IntoIterator<Item = &'a Self::Point>) -> Vec<u8> {
        points.into_iter().flat_map(Self::encode_point).collect()
    }

    /// Accept only the canonical encoding of a point of the prime-order group.
    fn decode_point(bytes: &[u8]) -> Result<Self::Point> {
        Option::from(Self::Point::from_bytes(&point_repr::<Self>(bytes)?))
            .ok_or(Invalid("a point is not in the group"))
    }

    /// Points of the prime-order group that lie one after another.
    fn decode_points(bytes: &[u8]) -> Result<Vec<Self::Point>> {
        bytes.chunks(Self::POINT_SIZE).map(Self::decode_point).collect()
    }

    /// As `decode_point`, and refuse the identity too.
    fn decode_nonzero(bytes: &[u8]) -> Result<Self::Point> {
        let point = Self::decode_point(bytes)?;
        ensure(!Self::is_identity(&point), "a point is the identity")?;
        Ok(point)
    }

    /// For public points only, since the caller will branch on the answer.
    fn is_identity(point: &Self::Point) -> bool {
        point.is_identity().into()
    }

    /// Accept any point of the curve. Only additions are safe on it until its cofactor is cleared.
    fn decode_uncleared(bytes: &[u8]) -> Result<Self::Point> {
        Option::from(Self::Point::from_bytes_unchecked(&point_repr::<Self>(bytes)?))
            .ok_or(Invalid("a point is not on the curve"))
    }

    fn hint(_point: &Self::Point) -> Vec<u8> {
        Vec::new()
    }

    /// What `decode_uncleared` gives, if the hint is that point's.
    fn decode_with_hint(bytes: &[u8], _hint: &[u8]) -> Result<Self::Point> {
        Self::decode_uncleared(bytes)
    }

    fn clear_cofactor(point: &Self::Point) -> Self::Point {
        mul_small(point, Self::COFACTOR)
    }

    fn cofactor_inverse() -> Self::Scalar {
        Self::Scalar::from(Self::COFACTOR).invert().expect("the cofactor is not zero")
    }
}

/// The group in which a key lies, when its generation works in the group `C`.
///
/// That is usually `C` itself. A key in BLS12-381's G2 is generated in G1, which is cheaper, and
/// each public share in G1 then has a *twin* in G2 with the same logarithm.
pub trait Twin<C: Curve>: Curve<Scalar = C::Scalar> {
    const IS_OTHER_GROUP: bool;

    /// The twin of `work`. In another group it is what `claimed` encodes, and the caller must
    /// still check it with `same_logarithm`.
    fn of(work: C::Point, claimed: &[u8]) -> Result<Self::Point>;
    fn same_logarithm(work: C::Point, twin: Self::Point) -> bool;
}

impl<C: Curve> Twin<C> for C {
    const IS_OTHER_GROUP: bool = false;

    fn of(work: C::Point, _: &[u8]) -> Result<C::Point> {
        Ok(work)
    }

    fn same_logarithm(work: C::Point, twin: C::Point) -> bool {
        work == twin
    }
}

/// The bytes as the array that the curve's library decodes.
pub(super) fn point_repr<C: Curve>(bytes: &[u8]) -> Result<<C::Point as GroupEncoding>::Repr> {
    ensure(bytes.len() == C::POINT_SIZE, "a point has the wrong length")?;
    let mut repr = <C::Point as GroupEncoding>::Repr::default();
    repr.as_mut().copy_from_slice(bytes);
    Ok(repr)
}
