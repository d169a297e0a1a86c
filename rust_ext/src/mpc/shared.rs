//! One member's shares of a vector, with the Pedersen commitments that bind every member to its own.

use ff::Field;
use group::Group;
use zeroize::Zeroizing;

use crate::curve::Curve;
use crate::keygen::Scalars;
use crate::keygen::dealing::Dealing;
use crate::keygen::transcript::Transcript;
use crate::{Result, ensure};

pub struct Shared<C: Curve> {
    pub degree: usize,
    /// The share and then the blinder, of each entry in turn.
    pub(super) pairs: Scalars<C>,
    /// For each entry, the commitments to its polynomial's `degree + 1` coefficients.
    pub(super) commitments: Vec<Vec<C::Point>>,
}

impl<C: Curve> Shared<C> {
    /// The secrets of one dealing.
    pub fn dealt(dealing: &Dealing<C>, share: &[C::Scalar]) -> Result<Self> {
        let vectors = dealing.secret_commitments();
        let pairs = share.iter().take(2 * vectors.len()).copied().collect();
        Self::new(pairs, vectors.iter().map(|vector| vector.coefficients()).collect())
    }

    /// The polynomials of a batch, given this member's points on them.
    pub fn sampled(transcript: &Transcript<C>, evaluation: &[C::Scalar]) -> Result<Self> {
        let (all, count) =
            (transcript.coefficient_commitments()?, transcript.parameters.polynomials());
        let of = |item: usize| all[item..].iter().step_by(count).copied().collect();
        Self::new(evaluation.to_vec(), (0..count).map(of).collect())
    }

    /// The same secrets as `sampled` has, at degree t: the extractor's output before RANDEX.
    pub fn constants(transcript: &Transcript<C>, shares: &[&[C::Scalar]]) -> Result<Self> {
        let parts = [transcript.extract(shares, 0)?, transcript.extract(shares, 1)?];
        let pairs = (0..2 * transcript.parameters.polynomials()).map(|i| parts[i % 2][i / 2]);
        Self::new(pairs.collect(), transcript.constant_sharings()?)
    }

    fn new(pairs: Vec<C::Scalar>, commitments: Vec<Vec<C::Point>>) -> Result<Self> {
        let pairs = Zeroizing::new(pairs);
        let is_whole = !commitments.is_empty() && pairs.len() == 2 * commitments.len();
        ensure(is_whole, "a vector needs entries, and a share of each")?;
        Ok(Self { degree: commitments[0].len() - 1, pairs, commitments })
    }

    pub fn count(&self) -> usize {
        self.commitments.len()
    }

    pub fn shares(&self) -> impl Iterator<Item = &C::Scalar> {
        self.pairs.iter().step_by(2)
    }

    /// Entry i is `constants[i]` plus the sum of `weight * sources[source][entry]` over `rows[i]`.
    /// Every sum, slice and multiple is a case of this. The degree is the highest of the sources'.
    pub fn linear(
        sources: &[&Self],
        rows: &[Vec<(C::Scalar, usize, usize)>],
        constants: &[C::Scalar],
    ) -> Result<Self> {
        let exists = |(_, source, entry): &(_, usize, usize)| {
            sources.get(*source).is_some_and(|source| *entry < source.count())
        };
        ensure(rows.iter().flatten().all(exists), "there is no such entry")?;
        ensure(constants.len() == rows.len(), "there must be one constant per entry")?;
        let degree = sources.iter().map(|source| source.degree).max().unwrap_or(0);
        let mut pairs = vec![C::Scalar::ZERO; 2 * rows.len()];
        let mut commitments = vec![vec![C::Point::identity(); degree + 1]; rows.len()];
        for (i, (row, constant)) in rows.iter().zip(constants).enumerate() {
            if !constant.is_zero_vartime() {
                (pairs[2 * i], commitments[i][0]) = (*constant, C::mul_g(constant));
            }
            for (weight, source, entry) in row {
                let source = sources[*source];
                for part in 0..2 {
                    pairs[2 * i + part] += source.pairs[2 * entry + part] * weight;
                }
                for (sum, point) in commitments[i].iter_mut().zip(&source.commitments[*entry]) {
                    match *weight {
                        one if one == C::Scalar::ONE => *sum += point,
                        minus_one if minus_one == -C::Scalar::ONE => *sum -= point,
                        weight => *sum += *point * weight,
                    }
                }
            }
        }
        Self::new(pairs, commitments)
    }
}
