//! Opening a shared vector r, or the masked products `x * y + r`, while t members lie.
//!
//! If n > degree + 2t, a message is the sender's share d_j of each entry j, and wrong ones are
//! corrected. Otherwise one proof for all the shares follows them. With p hashed from the statement,
//! and X_j, Y_j and R_j the commitments at the sender's index, it shows knowledge of x_j, x'_j and b
//! such that
//!
//! ```text
//! X_j = x_j G + x'_j H      and      sum p^j (d_j G - R_j) = sum p^j x_j Y_j + b H.
//! ```
//!
//! The proof is `T | T_j.. | s | (s_j, s'_j)..`. T is the nonce point of the second equation, and s
//! the response for b. T_j, s_j and s'_j belong to the first, and are absent without factors.
//!
//! A message travels encrypted to each recipient, at the same length. The pads are hashed from the
//! statement, which fixes the shares and so the proof: no pad ever covers two different messages.

use std::sync::Arc;

use ff::Field;
use group::Group;
use zeroize::Zeroizing;

use super::vector::SharedVector;
use crate::algebra::lagrange::Lagrange;
use crate::algebra::polynomial::{add_geometric, dot, evaluate, geometric, point};
use crate::curve::{Curve, SCALAR_SIZE, Scalars};
use crate::keygen::layout::{BLINDER, PAIR, VALUE};
use crate::keygen::pads;
use crate::keygen::parameters::Parameters;
use crate::keygen::party::Party;
use crate::primitives::batch;
use crate::primitives::hash::Hash;
use crate::wire::received::{self, Received, read_each, senders};
use crate::{Result, ensure};

pub struct Opening<C: Curve> {
    r: Arc<SharedVector<C>>,
    /// The vectors x and y.
    factors: Option<[Arc<SharedVector<C>>; 2]>,
    /// This covers every commitment.
    statement: Hash,
    /// They are not sent if errors can be corrected.
    has_proofs: bool,
}

/// A message that has been decoded, and not verified.
struct Claim<C: Curve> {
    sender: usize,
    shares: Vec<C::Scalar>,
    /// T, and then each T_j.
    nonce_points: Vec<C::Point>,
    /// s, and then each s_j and s'_j.
    responses: Vec<C::Scalar>,
    p: C::Scalar,
    challenge: C::Scalar,
    /// The powers of this are the secret weights of the claim's equations in a batch.
    weight: C::Scalar,
}

impl<C: Curve> Opening<C> {
    pub fn new(
        parameters: &Parameters,
        r: Arc<SharedVector<C>>,
        factors: Option<[Arc<SharedVector<C>>; 2]>,
    ) -> Result<Self> {
        if let Some([x, y]) = &factors {
            ensure(x.count() == r.count() && y.count() == r.count(), "the lengths differ")?;
            ensure(x.degree + y.degree <= r.degree, "the mask does not cover the product")?;
        }
        let can_correct_errors = parameters.n > r.degree + 2 * parameters.t;
        let mut statement = parameters.hash("opening");
        for vector in factors.iter().flatten().chain([&r]) {
            let commitments = C::encode_points(vector.commitments.iter().flatten());
            statement = statement.number(vector.count()).number(vector.degree).bytes(&commitments);
        }
        Ok(Self { r, factors, statement, has_proofs: !can_correct_errors })
    }

    pub fn has_proofs(&self) -> bool {
        self.has_proofs
    }

    /// The size of each member's message.
    pub fn size(&self) -> usize {
        if self.has_proofs() {
            self.shares_size() + self.nonce_points_size() + self.witnesses() * SCALAR_SIZE
        } else {
            self.shares_size()
        }
    }

    /// This member's shares of the opened values, and their proof if one is needed.
    pub fn message(&self, party: &Party) -> Vec<u8> {
        let mut shares: Scalars<C> = Zeroizing::new(self.r.shares().copied().collect());
        if let Some([x, y]) = &self.factors {
            for (j, share) in shares.iter_mut().enumerate() {
                *share += *x.share(j) * y.share(j);
            }
        }
        let mut message: Vec<u8> = shares.iter().flat_map(C::encode_scalar).collect();
        if self.has_proofs {
            let context = self.statement.clone().number(party.me).bytes(&message);
            message.extend(self.prove(party, context));
        }
        message
    }

    /// This member's `message` as it travels to each member in turn.
    pub fn ciphertexts(&self, party: &Party) -> Result<Vec<Vec<u8>>> {
        let message = self.message(party);
        let shares = self.read_shares(&message)?;
        let proof = &message[self.shares_size()..];
        let encrypt_to = |recipient: usize| {
            let source = party.pads_to(recipient, self.pad_context(party));
            let share_pads = source.clone().to_scalars::<C>(shares.len());
            [pads::encrypt::<C>(&shares, &share_pads), pads::mask(proof, source)].concat()
        };
        Ok((1..=party.parameters.n).map(encrypt_to).collect())
    }

    /// The sender's message. It is not verified.
    pub fn decrypt(&self, party: &Party, (sender, ciphertext): Received) -> Result<Vec<u8>> {
        party.parameters.check_member(sender)?;
        ensure(ciphertext.len() == self.size(), "an opening has the wrong length")?;
        let (shares, proof) = ciphertext.split_at(self.shares_size());
        let source = party.pads_from(sender, self.pad_context(party));
        let shares = pads::decrypt::<C>(shares, source.clone().to_scalars::<C>(self.r.count()))?;
        let mut message: Vec<u8> = shares.iter().flat_map(C::encode_scalar).collect();
        message.extend(pads::mask(proof, source));
        Ok(message)
    }

    /// The senders whose proof does not verify.
    pub fn find_bad(&self, party: &Party, messages: &[Received]) -> Vec<usize> {
        let (claims, mut culprits) = read_each(messages, |message| self.read_claim(party, message));
        let wrong = batch::culprits(&claims, &|claims| self.all_hold(claims));
        culprits.extend(wrong.iter().map(|claim| claim.sender));
        culprits
    }

    /// The senders whose shares are unreadable or off the nearest polynomials, if those are near
    /// enough to find. They are surely at fault if degree + t + 1 senders are left.
    pub fn locate_errors(&self, party: &Party, messages: &[Received]) -> Option<Vec<usize>> {
        let mixer = party.randomness("opening-mixer").to_scalar::<C>();
        let seed = party.randomness("opening-parity").to_scalar::<C>();
        received::locate_errors(messages, self.r.degree + 1, seed, |(_, bytes)| {
            Ok(evaluate(&self.read_shares(bytes)?, mixer))
        })
    }

    /// The opened values, from at least degree + 1 good messages.
    pub fn values(&self, messages: &[Received]) -> Result<Vec<C::Scalar>> {
        ensure(messages.len() > self.r.degree, "an opening needs degree + 1 shares")?;
        let messages = &messages[..=self.r.degree];
        let weights = Lagrange::of_members(senders(messages)).at(C::Scalar::ZERO);
        let rows = messages.iter().map(|(_, bytes)| self.read_shares(bytes));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        Ok((0..self.r.count()).map(|j| dot(&weights, rows.iter().map(|row| row[j]))).collect())
    }

    /// The proof, for a `context` that covers the statement, the prover and its shares.
    fn prove(&self, party: &Party, context: Hash) -> Vec<u8> {
        let (x_pairs, y_pairs) = match &self.factors {
            Some([x, y]) => (x.pairs(), y.pairs()),
            None => (&[][..], &[][..]),
        };
        let powers: Vec<_> = self.powers(context.clone().to_scalar::<C>()).collect();
        // The prover can open each Y_j. So it finds a sum of multiples `p^j v_j Y_j` from the sums
        // of scalars `p^j v_j y_j` and `p^j v_j y'_j`, which this gives for v's pairs.
        let sum_with_y = |v_pairs: &[C::Scalar], part: usize| {
            let pairs = v_pairs.chunks(PAIR).zip(y_pairs.chunks(PAIR));
            Zeroizing::new(dot(&powers, pairs.map(|(v, y)| v[VALUE] * y[part])))
        };
        let r_blinders = (0..self.r.count()).map(|j| *self.r.blinder(j));
        let b = Zeroizing::new(-dot(&powers, r_blinders) - *sum_with_y(x_pairs, BLINDER));

        let secret = party.randomness("opening-nonce").digest_of(&context);
        let nonces = secret.to_scalars::<C>(self.witnesses());
        let b_nonce = &nonces[0];
        let x_nonces = &nonces[1..];
        let blinder = Zeroizing::new(*sum_with_y(x_nonces, BLINDER) + b_nonce);
        let mut nonce_points = vec![C::commit(&sum_with_y(x_nonces, VALUE), &blinder)];
        for pair in x_nonces.chunks(PAIR) {
            nonce_points.push(C::commit(&pair[VALUE], &pair[BLINDER]));
        }

        let mut proof = C::encode_points(&nonce_points);
        let challenge = context.bytes(&proof).to_scalar::<C>();
        let witnesses = [&*b].into_iter().chain(x_pairs);
        for (nonce, witness) in nonces.iter().zip(witnesses) {
            proof.extend(C::encode_scalar(&(challenge * witness + nonce)));
        }
        proof
    }

    fn pad_context(&self, party: &Party) -> Hash {
        party.parameters.hash("opening-pads").digest_of(&self.statement)
    }

    fn products(&self) -> usize {
        if self.factors.is_some() { self.r.count() } else { 0 }
    }

    /// The witnesses are b, and a pair x_j, x'_j for each product.
    fn witnesses(&self) -> usize {
        1 + PAIR * self.products()
    }

    fn shares_size(&self) -> usize {
        self.r.count() * SCALAR_SIZE
    }

    fn nonce_points_size(&self) -> usize {
        (1 + self.products()) * C::POINT_SIZE
    }

    /// `p, p^2, ...`, with one power for each entry.
    fn powers(&self, p: C::Scalar) -> impl Iterator<Item = C::Scalar> {
        geometric(p, p).take(self.r.count())
    }

    fn read_shares(&self, bytes: &[u8]) -> Result<Vec<C::Scalar>> {
        ensure(bytes.len() == self.size(), "an opening has the wrong length")?;
        C::decode_scalars(&bytes[..self.shares_size()])
    }

    fn read_claim(&self, party: &Party, (sender, bytes): Received) -> Result<Claim<C>> {
        party.parameters.check_member(sender)?;
        let shares = self.read_shares(bytes)?;
        ensure(self.has_proofs, "there are no proofs")?;
        let (encoded_shares, proof) = bytes.split_at(self.shares_size());
        let (nonce_points, responses) = proof.split_at(self.nonce_points_size());
        let context = self.statement.clone().number(sender).bytes(encoded_shares);
        Ok(Claim {
            sender,
            shares,
            nonce_points: C::decode_points(nonce_points)?,
            responses: C::decode_scalars(responses)?,
            p: context.clone().to_scalar::<C>(),
            challenge: context.bytes(nonce_points).to_scalar::<C>(),
            weight: party.randomness("opening-weight").number(sender).bytes(bytes).to_scalar::<C>(),
        })
    }

    /// Check every equation of every claim in one multi-exponentiation, in which each commitment to
    /// a coefficient appears once.
    fn all_hold(&self, claims: &[Claim<C>]) -> bool {
        let mut on_r = CommitmentWeights::new(&self.r);
        let mut on_factors = self
            .factors
            .as_ref()
            .map(|[x, y]| [CommitmentWeights::new(x), CommitmentWeights::new(y)]);
        let mut on_g = C::Scalar::ZERO;
        let mut on_h = C::Scalar::ZERO;
        let mut terms = Vec::new();

        for claim in claims {
            let Claim { challenge, weight, .. } = *claim;
            let index = point(claim.sender);
            // Under `weight` comes the equation `s H + sum p^j (s_j Y_j + c R_j - c d_j G) = T`.
            on_h += weight * claim.responses[0];
            terms.push((-weight, claim.nonce_points[0]));
            let mut entry_weight = weight;
            for (j, power) in self.powers(claim.p).enumerate() {
                let scale = power * weight;
                on_r.add(j, index, scale * challenge);
                on_g -= scale * challenge * claim.shares[j];
                let Some([on_x, on_y]) = &mut on_factors else { continue };
                let responses = &claim.responses[1 + PAIR * j..];
                on_y.add(j, index, scale * responses[VALUE]);

                // Under its next power comes the equation `s_j G + s'_j H - c X_j = T_j`.
                entry_weight *= weight;
                on_g += entry_weight * responses[VALUE];
                on_h += entry_weight * responses[BLINDER];
                on_x.add(j, index, -entry_weight * challenge);
                terms.push((-entry_weight, claim.nonce_points[1 + j]));
            }
        }

        terms.push((on_g, C::Point::generator()));
        terms.push((on_h, C::h()));
        terms.extend(on_r.into_terms());
        for on_factor in on_factors.into_iter().flatten() {
            terms.extend(on_factor.into_terms());
        }
        C::is_identity(&C::multi_exp(&terms))
    }
}

/// The weight that a batch check gives to each of a vector's commitments.
struct CommitmentWeights<'a, C: Curve> {
    vector: &'a SharedVector<C>,
    /// By entry, and then by coefficient.
    weights: Vec<Vec<C::Scalar>>,
}

impl<'a, C: Curve> CommitmentWeights<'a, C> {
    fn new(vector: &'a SharedVector<C>) -> Self {
        Self { vector, weights: vec![vec![C::Scalar::ZERO; vector.degree + 1]; vector.count()] }
    }

    /// Add `weight` times the commitment to one entry's share at `index`.
    fn add(&mut self, entry: usize, index: C::Scalar, weight: C::Scalar) {
        add_geometric(&mut self.weights[entry], weight, index);
    }

    fn into_terms(self) -> impl Iterator<Item = (C::Scalar, C::Point)> {
        let points = self.vector.commitments.iter().flatten().copied();
        self.weights.into_iter().flatten().zip(points)
    }
}
