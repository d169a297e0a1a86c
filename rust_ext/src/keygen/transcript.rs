//! The agreed dealers' commitments, and the extractor that turns their secrets into a key (F).
//!
//! With m = n - 2t, coefficient r of the key polynomial z is the sum over the dealers d of
//! `x_d^r * a_d`, and coefficient m + r the sum of `x_d^r * b_d`. The dealer's point is the base,
//! so the honest dealers' columns always form an invertible Vandermonde matrix.

use std::sync::OnceLock;

use ff::Field;
use group::Group;
use zeroize::Zeroizing;

use super::{Parameters, Scalars};
use crate::commitment::Commitment;
use crate::curve::Curve;
use crate::ntt::Ntt;
use crate::poly::geometric;
use crate::{Result, ensure};

pub struct Transcript<C: Curve> {
    pub(super) parameters: Parameters,
    pub(super) dealers: Vec<usize>,
    /// The point of each member in turn.
    pub(super) xs: Vec<C::Scalar>,
    /// Z_1..Z_n, when they are cheap.
    all_commitments: OnceLock<Vec<C::Point>>,
    /// The vectors A and B of each dealer in turn.
    vectors: Vec<u8>,
    /// The first point of each vector: the commitments to the secrets.
    constants: Vec<C::Point>,
    /// All the points of each vector, which only the search for a bad RANDEX needs.
    coefficients: OnceLock<Result<Vec<Vec<C::Point>>>>,
}

impl<C: Curve> Transcript<C> {
    pub fn new(parameters: Parameters, dealers: Vec<usize>, vectors: Vec<u8>) -> Result<Self> {
        let Parameters { n, t, .. } = parameters;
        // With fewer dealers the coefficients are dependent, and fewer than k shares give the key.
        ensure(dealers.len() >= n - t, "a key needs n - t dealers")?;
        ensure(dealers.is_sorted_by(|a, b| a < b), "the dealers are not in order")?;
        dealers.iter().try_for_each(|dealer| parameters.check_member(*dealer))?;
        let size = (t + 1) * C::POINT_SIZE;
        let expected = dealers.len() * parameters.secrets() * size;
        ensure(vectors.len() == expected, "the commitments have the wrong length")?;
        let constant = |vector: &[u8]| {
            C::decode_uncleared(&vector[..C::POINT_SIZE]).map(|point| C::clear_cofactor(&point))
        };
        let constants = vectors.chunks(size).map(constant).collect::<Result<_>>()?;
        let (xs, all_commitments) = (parameters.domain.points(n), OnceLock::new());
        Ok(Self {
            parameters,
            dealers,
            xs,
            all_commitments,
            vectors,
            constants,
            coefficients: OnceLock::new(),
        })
    }

    /// Shares of the coefficients of z (`part` 0) or of its blinder (`part` 1), from a member's
    /// shares of the dealers' secrets.
    pub(super) fn extract(&self, shares: &[&[C::Scalar]], part: usize) -> Scalars<C> {
        let mut coefficients = Zeroizing::new(vec![C::Scalar::ZERO; self.parameters.k]);
        for (dealer, share) in self.dealers.iter().zip(shares) {
            let blocks = coefficients.chunks_mut(self.parameters.yield_per_secret());
            for (block, opening) in blocks.zip(share.chunks(2)) {
                for (sum, term) in
                    block.iter_mut().zip(geometric(opening[part], self.xs[dealer - 1]))
                {
                    *sum += term;
                }
            }
        }
        coefficients
    }

    /// The commitment to the sum of `weight * z(member)`, as terms of one multi-exponentiation.
    pub(super) fn commitment_terms(
        &self,
        mixture: &[(C::Scalar, usize)],
    ) -> Vec<(C::Scalar, C::Point)> {
        self.weights(mixture).into_iter().zip(self.constants.iter().copied()).collect()
    }

    /// Z_1..Z_n at roots of unity, by transforms in the exponent (the paper's section 4.5): from
    /// the dealers' secrets to z's coefficients, and from those to its values.
    pub(super) fn all_commitments(&self) -> &[C::Point] {
        self.all_commitments.get_or_init(|| {
            let (size, zero) = (self.parameters.n.next_power_of_two(), C::Point::identity());
            let (ntt, secrets) = (Ntt::<C::Scalar>::new(size), self.parameters.secrets());
            let block = |secret: usize| {
                let mut by_dealer = vec![zero; size];
                for (dealer, constants) in self.dealers.iter().zip(self.constants.chunks(secrets)) {
                    by_dealer[dealer - 1] = constants[secret];
                }
                ntt.evaluate(by_dealer, zero, size)
                    .into_iter()
                    .take(self.parameters.yield_per_secret())
            };
            let coefficients = (0..secrets).flat_map(block).take(self.parameters.k).collect();
            ntt.evaluate(coefficients, zero, size)
        })
    }

    /// The commitments to the coefficients of the degree-t polynomial that shares `z(member)`.
    pub(super) fn sharing_commitment(&self, member: usize) -> Result<Vec<C::Point>> {
        let size = (self.parameters.t + 1) * C::POINT_SIZE;
        let decode = |vector| Commitment::<C>::read(vector).map(|vector| vector.coefficients());
        let vectors =
            self.coefficients.get_or_init(|| self.vectors.chunks(size).map(decode).collect());
        let vectors = vectors.as_ref().map_err(|error| *error)?;
        let weights = self.weights(&[(C::Scalar::ONE, member)]);
        let coefficient = |i: usize| {
            let terms = weights.iter().zip(vectors).map(|(weight, vector)| (*weight, vector[i]));
            C::multi_exp(&terms.collect::<Vec<_>>())
        };
        Ok((0..=self.parameters.t).map(coefficient).collect())
    }

    /// The weight of each dealer's secrets in the sum of `weight * z(member)`.
    fn weights(&self, mixture: &[(C::Scalar, usize)]) -> Vec<C::Scalar> {
        let mut by_coefficient = vec![C::Scalar::ZERO; self.parameters.k];
        for (weight, member) in mixture {
            for (sum, term) in
                by_coefficient.iter_mut().zip(geometric(*weight, self.xs[member - 1]))
            {
                *sum += term;
            }
        }
        let at_dealers = |block| {
            self.parameters.domain.evaluate::<C>(block, &self.xs, self.dealers.iter().copied())
        };
        let blocks: Vec<_> =
            by_coefficient.chunks(self.parameters.yield_per_secret()).map(at_dealers).collect();
        (0..self.dealers.len()).flat_map(|i| blocks.iter().map(move |block| block[i])).collect()
    }
}
