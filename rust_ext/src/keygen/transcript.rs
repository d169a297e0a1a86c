//! The agreed dealers' commitments, and the randomness extractor that turns their secrets into the
//! key polynomial z (section F of the rules; Algorithm 1, lines 25 to 36, 53 and 54).
//!
//! With m = n - 2t, coefficient r of z is the sum over the agreed dealers d of `x_d^r * a_d`, and
//! coefficient m + r is the sum of `x_d^r * b_d`. Those powers are the paper's matrices M and M~.
//! The dealer's point is the base, so the honest dealers' columns always form an invertible
//! Vandermonde matrix. Leaving a dealer out of the sums is the paper's setting its secrets to 0.
//!
//! A batch of polynomials draws on further secrets in the same way: first the constant terms of all,
//! then the linear terms, and so on. A key set is such a batch. A refresh puts 0 in place of each
//! constant term, and a reshare the interpolation of the old holders' secrets.

use std::sync::OnceLock;

use ff::Field;
use group::Group;
use zeroize::Zeroizing;

use super::dealing::Payload;
use super::layout::PAIR;
use super::parameters::{Parameters, Purpose};
use crate::algebra::domain::Domain;
use crate::algebra::lagrange::Lagrange;
use crate::algebra::ntt::Ntt;
use crate::algebra::polynomial::dot;
use crate::curve::{Curve, Scalars, mul_small};
use crate::primitives::commitment::Commitment;
use crate::{Result, ensure};

/// One term `weight * z(member)` of a sum of z's values. For a batch, z is the sum of the
/// polynomials under the powers of `mixer`.
#[derive(Clone, Copy)]
pub(super) struct WeightedMember<F> {
    pub member: usize,
    pub weight: F,
    pub mixer: F,
}

pub struct Transcript<C: Curve> {
    pub parameters: Parameters,
    /// The paper's set T, in rising order. So the members come first, and then any old holders.
    pub(super) dealers: Vec<usize>,
    /// The weight of each of those holders in z's constant term, or None if that term is random.
    /// A refresh has no holders, which makes the term 0.
    holder_weights: Option<Vec<C::Scalar>>,
    /// The point of each member in turn.
    pub(super) xs: Vec<C::Scalar>,
    /// The encoded commitments A and B of each dealer in turn.
    encoded_commitments: Payload,
    /// The first point of each, which commits to the secret: the paper's u_d and v_d.
    secret_commitments: Vec<C::Point>,
    /// All the points of each, which only the search for a bad RANDEX needs.
    dealt_coefficients: OnceLock<Result<Vec<Vec<C::Point>>>>,
    /// Z_1..Z_n, which are only worth having at roots of unity.
    share_commitments: OnceLock<Vec<C::Point>>,
}

impl<C: Curve> Transcript<C> {
    pub fn new(
        parameters: Parameters,
        dealers: Vec<usize>,
        encoded: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let commitments = encoded.as_ref();
        let Parameters { n, t, .. } = parameters;
        ensure(dealers.is_sorted_by(|a, b| a < b), "the dealers are not in order")?;
        for dealer in &dealers {
            parameters.check_dealer(*dealer)?;
        }
        let (members, holders) = dealers.split_at(dealers.partition_point(|dealer| *dealer <= n));
        // With fewer dealers the coefficients are dependent, and fewer than k shares give the key.
        ensure(members.len() >= n - t, "a key needs n - t dealers")?;
        let holder_weights = match parameters.purpose {
            Purpose::Refresh => Some(Vec::new()),
            Purpose::Reshare(old) => {
                ensure(holders.len() == old.k, "a reshare needs k of the old holders")?;
                let old_members: Vec<usize> = holders.iter().map(|dealer| dealer - n).collect();
                Some(Lagrange::new(old.domain.points_of(old.n, &old_members)).at(C::Scalar::ZERO))
            }
            _ => None,
        };

        let size = parameters.commitment_size::<C>();
        let secrets = members.len() * parameters.secrets() + holders.len() * parameters.keys;
        ensure(commitments.len() == secrets * size, "the commitments have the wrong length")?;
        let constants = commitments.chunks(size).map(Commitment::<C>::read_constant);
        Ok(Self {
            parameters,
            dealers,
            holder_weights,
            xs: parameters.domain.points(n),
            secret_commitments: constants.collect::<Result<_>>()?,
            encoded_commitments: Box::new(encoded),
            dealt_coefficients: OnceLock::new(),
            share_commitments: OnceLock::new(),
        })
    }

    /// A member's shares of a polynomial's coefficients, from its share of each agreed dealing.
    ///
    /// With `VALUE` for `part` the polynomial is z (Algorithm 1, lines 33 and 34). With `BLINDER`
    /// it is z' (lines 35 and 36).
    pub fn extract(&self, shares: &[&[C::Scalar]], part: usize) -> Result<Scalars<C>> {
        let parameters = &self.parameters;
        let members = self.member_dealers();
        ensure(shares.len() == self.dealers.len(), "a dealer's share is missing")?;
        let (from_members, from_holders) = shares.split_at(members.len());
        let are_whole = from_members.iter().all(|share| share.len() >= PAIR * parameters.secrets())
            && from_holders.iter().all(|share| share.len() == PAIR * parameters.keys);
        ensure(are_whole, "a share is of another size")?;

        let count = parameters.k * parameters.polynomials();
        let mut coefficients = Zeroizing::new(vec![C::Scalar::ZERO; count]);
        // Each of a dealer's secrets goes into its own block of m coefficients.
        let blocks = coefficients.chunks_mut(parameters.coefficients_per_secret());
        for (secret, block) in blocks.take(parameters.secrets()).enumerate() {
            let values = from_members.iter().map(|share| share[PAIR * secret + part]);
            let values: Scalars<C> = Zeroizing::new(values.collect());
            parameters.domain.power_sums::<C>(&values, &self.xs, members, block);
        }
        if let Some(weights) = &self.holder_weights {
            for (key, constant) in coefficients[..parameters.keys].iter_mut().enumerate() {
                *constant = dot(weights, from_holders.iter().map(|share| share[PAIR * key + part]));
            }
        }
        Ok(coefficients)
    }

    /// The commitments to the coefficients of a batch, in the order of `extract`: the paper's
    /// c_0..c_l (Algorithm 1, lines 53 and 54).
    pub fn coefficient_commitments(&self) -> Result<Vec<C::Point>> {
        let secrets = self.parameters.secrets();
        let count = self.parameters.k * self.parameters.polynomials();
        self.extract_points(count, |dealer, secret| {
            self.secret_commitments[dealer * secrets + secret]
        })
    }

    /// For each polynomial of a batch, the commitment to the degree-t sharing of its constant term.
    pub fn constant_sharings(&self) -> Result<Vec<Vec<C::Point>>> {
        let parameters = &self.parameters;
        let polynomials = parameters.polynomials();
        let size = parameters.commitment_size::<C>();
        let secrets_used = polynomials.div_ceil(parameters.coefficients_per_secret());
        let mut by_dealer = Vec::with_capacity(self.dealers.len());
        for encoded in self.encoded_commitments().chunks(parameters.secrets() * size) {
            by_dealer.push(decode_coefficients::<C>(encoded.chunks(size).take(secrets_used))?);
        }

        let extract_at = |degree: usize| {
            self.extract_points(polynomials, |dealer, secret| by_dealer[dealer][secret][degree])
        };
        let mut sharings = vec![Vec::new(); polynomials];
        for degree in 0..=parameters.t {
            for (sharing, point) in sharings.iter_mut().zip(extract_at(degree)?) {
                sharing.push(point);
            }
        }
        Ok(sharings)
    }

    /// The commitment to a weighted sum of z's values, as the terms of one multi-exponentiation.
    ///
    /// This folds the paper's c_0..c_l (Algorithm 1, lines 53 and 54) and its c(j) (line 56) into
    /// one step.
    pub(super) fn commitment_terms(
        &self,
        sum: &[WeightedMember<C::Scalar>],
    ) -> Vec<(C::Scalar, C::Point)> {
        let weights = self.weights_of_secrets(sum);
        weights.into_iter().zip(self.secret_commitments.iter().copied()).collect()
    }

    /// Z_1..Z_n, the paper's c(j), for one key at roots of unity. Transforms in the exponent lead
    /// from the dealers' secrets to z's coefficients, and on to its values (the paper's section 4.5).
    pub(super) fn share_commitments(&self) -> &[C::Point] {
        self.share_commitments.get_or_init(|| {
            let size = self.parameters.n.next_power_of_two();
            let ntt = Ntt::<C::Scalar>::new(size);
            let secrets = self.parameters.secrets();
            let identity = C::Point::identity();

            let mut coefficients = Vec::new();
            for secret in 0..secrets {
                let mut by_dealer = vec![identity; size];
                for (position, dealer) in self.member_dealers().iter().enumerate() {
                    by_dealer[dealer - 1] = self.secret_commitments[position * secrets + secret];
                }
                let block = ntt.evaluate(by_dealer, identity, size);
                coefficients.extend_from_slice(&block[..self.parameters.coefficients_per_secret()]);
            }
            coefficients.truncate(self.parameters.k);
            if let Some(weights) = &self.holder_weights {
                let of_holders = &self.secret_commitments[self.member_dealers().len() * secrets..];
                coefficients[0] =
                    C::weighted_sum(weights.iter().copied(), of_holders.iter().copied());
            }
            ntt.evaluate(coefficients, identity, size)
        })
    }

    /// The commitments to the coefficients of the degree-t polynomial that shares `z(member)`.
    pub(super) fn sharing_commitment(
        &self,
        member: usize,
        mixer: C::Scalar,
    ) -> Result<Vec<C::Point>> {
        let encoded = self.encoded_commitments().chunks(self.parameters.commitment_size::<C>());
        let decoded = self.dealt_coefficients.get_or_init(|| decode_coefficients::<C>(encoded));
        let dealt = decoded.as_ref().map_err(|error| *error)?;

        let sum = [WeightedMember { member, weight: C::Scalar::ONE, mixer }];
        let weights = self.weights_of_secrets(&sum);
        let coefficient = |degree: usize| {
            C::weighted_sum(weights.iter().copied(), dealt.iter().map(|points| points[degree]))
        };
        Ok((0..=self.parameters.t).map(coefficient).collect())
    }

    /// The extractor's first `count` outputs, in the exponent. `point` gives its input for the
    /// dealer at each position and for each secret.
    fn extract_points(
        &self,
        count: usize,
        point: impl Fn(usize, usize) -> C::Point,
    ) -> Result<Vec<C::Point>> {
        let is_batch = self.holder_weights.is_none() && self.parameters.domain == Domain::Integers;
        ensure(is_batch, "the transcript is not of a batch")?;
        let m = self.parameters.coefficients_per_secret();
        let mut outputs = Vec::with_capacity(count);
        // Each dealer's term is `x_d^r` times its point, for the r of the present output.
        let mut terms = Vec::new();
        for i in 0..count {
            if i.is_multiple_of(m) {
                terms = (0..self.dealers.len()).map(|position| point(position, i / m)).collect();
            } else {
                for (term, dealer) in terms.iter_mut().zip(&self.dealers) {
                    *term = mul_small(term, *dealer as u64);
                }
            }
            outputs.push(terms.iter().sum());
        }
        Ok(outputs)
    }

    /// The weight of each dealt secret in a weighted sum of z's values.
    fn weights_of_secrets(&self, sum: &[WeightedMember<C::Scalar>]) -> Vec<C::Scalar> {
        let parameters = &self.parameters;
        let polynomials = parameters.polynomials();

        // The first step finds the weight of each coefficient, in the order of `extract`.
        let mut of_outputs = vec![C::Scalar::ZERO; parameters.k * polynomials];
        let mut of_coefficients = vec![C::Scalar::ZERO; parameters.k];
        let (in_sum, mut weights): (Vec<_>, Vec<_>) =
            sum.iter().map(|term| (term.member, term.weight)).unzip();
        for polynomial in 0..polynomials {
            parameters.domain.power_sums::<C>(&weights, &self.xs, &in_sum, &mut of_coefficients);
            for (degree, weight) in of_coefficients.iter().enumerate() {
                of_outputs[degree * polynomials + polynomial] = *weight;
            }
            for (weight, term) in weights.iter_mut().zip(sum) {
                *weight *= term.mixer;
            }
        }
        let of_constants = of_outputs[..polynomials].to_vec();
        if self.holder_weights.is_some() {
            // The members' secrets have no part in the constant terms.
            of_outputs[..polynomials].fill(C::Scalar::ZERO);
        }

        // The second goes back through the extractor. Its transpose takes each block of weights as
        // a polynomial, and evaluates that at each dealer.
        let members = self.member_dealers();
        let at_dealers =
            |block| parameters.domain.evaluate::<C>(block, &self.xs, members.iter().copied());
        let by_secret: Vec<_> =
            of_outputs.chunks(parameters.coefficients_per_secret()).map(at_dealers).collect();

        let mut weights = Vec::with_capacity(self.secret_commitments.len());
        for position in 0..members.len() {
            weights.extend(by_secret.iter().map(|by_dealer| by_dealer[position]));
        }
        for of_holder in self.holder_weights.iter().flatten() {
            weights.extend(of_constants.iter().map(|weight| *of_holder * weight));
        }
        weights
    }

    pub(super) fn encoded_commitments(&self) -> &[u8] {
        (*self.encoded_commitments).as_ref()
    }

    /// The agreed dealers who are members, and so deal random secrets.
    fn member_dealers(&self) -> &[usize] {
        let holders = self.holder_weights.as_ref().map_or(0, Vec::len);
        &self.dealers[..self.dealers.len() - holders]
    }
}

/// The points of each of these encoded commitments.
fn decode_coefficients<'a, C: Curve>(
    encoded: impl Iterator<Item = &'a [u8]>,
) -> Result<Vec<Vec<C::Point>>> {
    encoded.map(|bytes| Ok(Commitment::<C>::read(bytes)?.coefficients())).collect()
}
