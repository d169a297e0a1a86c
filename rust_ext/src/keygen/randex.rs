//! RANDEX: each member gets degree-t shares of its own point on the key polynomial (rules F.1 and
//! F.2; Algorithm 1, lines 37 to 42).
//!
//! Member j's *evaluation* is the pair z(j), z'(j). For a batch, an evaluation and a message have a
//! pair for each polynomial, and one secret mixture of the pairs is checked.

use std::sync::OnceLock;

use ff::Field;
use zeroize::Zeroizing;

use super::layout::{BLINDER, PAIR, VALUE};
use super::parameters::Parameters;
use super::party::Party;
use super::transcript::{Transcript, WeightedMember};
use crate::algebra::polynomial::evaluate;
use crate::curve::{Curve, Scalars};
use crate::primitives::commitment::evaluate_in_exponent;
use crate::wire::received::{Received, find_bad, locate_errors};
use crate::{Result, ensure};

/// What member j needs to check the RANDEX messages sent to it.
pub struct RandexCheck<C: Curve> {
    mixer: C::Scalar,
    /// Z_j, the commitment to z(j) and z'(j).
    expected: C::Point,
    /// The commitment to the whole sharing of z(j). It costs t + 1 times as much as Z_j, so it is
    /// made when it is first needed.
    sharing: OnceLock<Result<Vec<C::Point>>>,
}

impl<C: Curve> RandexCheck<C> {
    pub fn new(transcript: &Transcript<C>, party: &Party) -> Self {
        let mixer = party.randomness("batch-mixer").to_scalar::<C>();
        let own_value = WeightedMember { member: party.me, weight: C::Scalar::ONE, mixer };
        let expected = C::multi_exp(&transcript.commitment_terms(&[own_value]));
        Self { mixer, expected, sharing: OnceLock::new() }
    }

    /// Whether this is the member's true evaluation.
    pub fn accepts(&self, evaluation: &[C::Scalar]) -> bool {
        let is_whole = !evaluation.is_empty() && evaluation.len().is_multiple_of(PAIR);
        is_whole && self.commit_mixed(evaluation) == self.expected
    }

    /// The commitment to the sum of the pairs under the powers of the mixer.
    fn commit_mixed(&self, pairs: &[C::Scalar]) -> C::Point {
        let sum = mix_pairs::<C>(pairs, self.mixer);
        C::commit(&sum[VALUE], &sum[BLINDER])
    }
}

/// The pair that is the sum of these, under the powers of `mixer`.
pub(super) fn mix_pairs<C: Curve>(pairs: &[C::Scalar], mixer: C::Scalar) -> Scalars<C> {
    let mut sum = Zeroizing::new(vec![C::Scalar::ZERO; PAIR]);
    for pair in pairs.chunks(PAIR).rev() {
        sum[VALUE] = sum[VALUE] * mixer + pair[VALUE];
        sum[BLINDER] = sum[BLINDER] * mixer + pair[BLINDER];
    }
    sum
}

impl Party {
    /// For each member j, this member's shares of z(j) and z'(j), encrypted to j (Algorithm 1,
    /// lines 37 and 38). `shares` are its shares of the agreed dealings.
    pub fn randex<C: Curve>(
        &self,
        transcript: &Transcript<C>,
        shares: &[&[C::Scalar]],
    ) -> Result<Vec<Vec<u8>>> {
        let Parameters { n, domain, .. } = self.parameters;
        let polynomials = self.parameters.polynomials();
        let values = transcript.extract(shares, VALUE)?;
        let blinders = transcript.extract(shares, BLINDER)?;

        // A column has one scalar of every member's message.
        let mut columns = Vec::with_capacity(PAIR * polynomials);
        for polynomial in 0..polynomials {
            for extracted in [&values, &blinders] {
                let coefficients = extracted[polynomial..].iter().step_by(polynomials).copied();
                let coefficients: Scalars<C> = Zeroizing::new(coefficients.collect());
                columns.push(domain.evaluate::<C>(&coefficients, &transcript.xs, 1..n + 1));
            }
        }
        let message = |member: usize| {
            let pairs = columns.iter().map(|column| column[member - 1]);
            let pairs: Scalars<C> = Zeroizing::new(pairs.collect());
            self.encrypt_to::<C>(member, self.parameters.hash("randex"), &pairs)
        };
        Ok((1..=n).map(message).collect())
    }

    /// The evaluation that t + 1 messages give (Algorithm 1, line 42). It still has to be checked.
    pub fn interpolate_randex<C: Curve>(&self, messages: &[Received]) -> Result<Scalars<C>> {
        let read = |message: Received| self.read_randex::<C>(message);
        self.interpolate_messages::<C>(messages, C::Scalar::ZERO, read)
    }

    /// One step of online error correction (Algorithm 1, line 41).
    ///
    /// It returns the senders whose message is unreadable or off the nearest degree-t polynomials,
    /// if those are near enough to find. They are surely at fault if 2t + 1 senders are left.
    pub fn locate_randex_errors<C: Curve>(&self, messages: &[Received]) -> Option<Vec<usize>> {
        let mixer = self.randomness("randex-mixer").to_scalar::<C>();
        let seed = self.randomness("randex-parity").to_scalar::<C>();
        locate_errors(messages, self.parameters.t + 1, seed, |message| {
            Ok(evaluate(&self.read_randex::<C>(message)?, mixer))
        })
    }

    /// The senders whose message does not open the commitments, each tested alone.
    pub fn find_bad_randex<C: Curve>(
        &self,
        transcript: &Transcript<C>,
        check: &RandexCheck<C>,
        messages: &[Received],
    ) -> Result<Vec<usize>> {
        let made =
            check.sharing.get_or_init(|| transcript.sharing_commitment(self.me, check.mixer));
        let sharing = made.as_ref().map_err(|error| *error)?;
        Ok(find_bad(messages, |(sender, bytes)| {
            let pairs = self.read_randex::<C>((sender, bytes))?;
            let expected = evaluate_in_exponent(sharing, sender);
            ensure(check.commit_mixed(&pairs) == expected, "the shares are not the sender's")
        }))
    }

    fn read_randex<C: Curve>(&self, message: Received) -> Result<Scalars<C>> {
        let scalars = PAIR * self.parameters.polynomials();
        self.decrypt_from::<C>(message, self.parameters.hash("randex"), scalars)
    }
}
