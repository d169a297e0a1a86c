//! Feldman and Pedersen commitments to the coefficients of a polynomial.
//!
//! A commitment is *defined* as the cofactor multiple of the point that is sent. Whatever the
//! sender chose, it therefore lies in the prime-order group, and one clearing per evaluated result
//! replaces one subgroup check per point.

use group::Group;
use zeroize::Zeroizing;

use crate::curve::lanes::{Encoded, Kernel};
use crate::curve::{Curve, mul_small};
use crate::{Result, ensure};

#[derive(Clone)]
pub struct Commitment<C: Curve> {
    /// The points as they were sent, the constant term's first.
    uncleared: Vec<C::Point>,
}

impl<C: Curve> Commitment<C> {
    /// Append the encoded commitment to `values`: Pedersen's with blinders, Feldman's without.
    pub fn write(values: &[C::Scalar], blinders: Option<&[C::Scalar]>, out: &mut Vec<u8>) {
        let scale = C::cofactor_inverse();
        for (i, value) in values.iter().enumerate() {
            let mut point = C::mul_g(&Zeroizing::new(*value * scale));
            if let Some(blinders) = blinders {
                point += C::mul_h(&Zeroizing::new(blinders[i] * scale));
            }
            // One by one: a batch would leave coordinates that depend on secrets in the heap.
            out.extend(C::encode_point(&point));
        }
    }

    /// The caller fixes the degree, through the length of `bytes`.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let mut uncleared = Vec::with_capacity(bytes.len() / C::POINT_SIZE);
        for encoded in bytes.chunks(C::POINT_SIZE) {
            uncleared.push(C::decode_uncleared(encoded)?);
        }
        Ok(Self { uncleared })
    }

    /// The same, more quickly, from a hint for each point. No hints at all will do too.
    pub fn read_with_hints(bytes: &[u8], hints: &[u8]) -> Result<Self> {
        if hints.is_empty() {
            return Self::read(bytes);
        }
        let count = bytes.len().div_ceil(C::POINT_SIZE);
        ensure(hints.len() == count * C::HINT_SIZE, "there must be one hint per point")?;
        let points = bytes.chunks(C::POINT_SIZE).zip(hints.chunks(C::HINT_SIZE));
        let uncleared = points.map(|(encoded, hint)| C::decode_with_hint(encoded, hint));
        Ok(Self { uncleared: uncleared.collect::<Result<_>>()? })
    }

    pub fn hints(&self) -> Vec<u8> {
        self.uncleared.iter().flat_map(C::hint).collect()
    }

    /// The `constant` of an encoded commitment, without the cost of decoding its other points.
    pub fn read_constant(bytes: &[u8]) -> Result<C::Point> {
        let first = bytes.get(..C::POINT_SIZE).unwrap_or(bytes);
        Ok(C::clear_cofactor(&C::decode_uncleared(first)?))
    }

    /// What `read` and then `evaluate` give for each encoded commitment, several at a time if the
    /// curve and the processor allow it.
    pub fn evaluate_each(encoded: &[&[u8]], index: usize) -> Vec<Result<C::Point>> {
        let alone = |bytes: &[u8]| Ok(Self::read(bytes)?.evaluate(index));
        let (Some(encoding), Some(kernel)) = (C::IN_LANES, Kernel::available().next()) else {
            return encoded.iter().map(|bytes| alone(bytes)).collect();
        };
        let polynomials: Vec<_> = encoded.iter().map(|bytes| bytes.as_chunks().0).collect();
        let values = kernel.evaluate(encoding, &polynomials, index as u64);
        let finish = |(bytes, value): (&&[u8], Option<Encoded>)| match value {
            Some(value) if bytes.len().is_multiple_of(C::POINT_SIZE) => Self::read_constant(&value),
            // The curve's library says why, so the reason is the same on every processor.
            _ => alone(bytes),
        };
        encoded.iter().zip(values).map(finish).collect()
    }

    pub fn encode(&self) -> Vec<u8> {
        C::encode_points(&self.uncleared)
    }

    /// The commitment to the polynomial's value at a member's index.
    pub fn evaluate(&self, index: usize) -> C::Point {
        C::clear_cofactor(&evaluate_in_exponent(&self.uncleared, index))
    }

    /// The commitment to each coefficient.
    pub fn coefficients(&self) -> Vec<C::Point> {
        self.uncleared.iter().map(C::clear_cofactor).collect()
    }

    /// The commitment to each coefficient of the polynomials' weighted sum. Variable time.
    pub fn mix(commitments: &[Self], weights: &[C::Scalar]) -> Vec<C::Point> {
        let each: Vec<_> = commitments.iter().map(Self::coefficients).collect();
        let at = |degree: usize| {
            C::weighted_sum(weights.iter().copied(), each.iter().map(|points| points[degree]))
        };
        (0..each.first().map_or(0, Vec::len)).map(at).collect()
    }

    /// Turn this into the commitment to the sum of both polynomials.
    pub fn add(&mut self, other: &Self) {
        for (sum, term) in self.uncleared.iter_mut().zip(&other.uncleared) {
            *sum += term;
        }
    }
}

/// The sum of `index^i * coefficients[i]`, by Horner's rule. Variable time.
pub fn evaluate_in_exponent<P: Group>(coefficients: &[P], index: usize) -> P {
    let highest_first = coefficients.iter().rev().copied();
    let sum = highest_first.reduce(|sum, term| mul_small(&sum, index as u64) + term);
    sum.unwrap_or_else(P::identity)
}
