//! Where the parts of a dealing lie, and what a share of it holds.
//!
//! A dealing is `A | B | C | E | proof | ciphertexts | offsets | pledge`.
//!
//! | Part | What it is |
//! |---|---|
//! | A, B | Pedersen commitments to the sharings of the secrets a and b, of t + 1 points each |
//! | C | A Feldman commitment to the sharing of the coin secret c, of t + 1 points |
//! | E, proof | The dealer's ephemeral key, and a proof that it knows the logarithm |
//! | ciphertexts | The shares of members t + 2 to n. The others take their pads as their shares |
//! | offsets | For given secrets only: what members 1 to t + 1 add to their pads |
//! | pledge | For an old holder only: the proof that it deals its true share |
//!
//! The *common part* of a dispersed dealing starts with the ciphertexts' root. In their place it has
//! a hint for each point of A, B and C, on a curve that has hints.
//!
//! For a key set there are as many commitments as secrets, in place of A and B.
//!
//! A share is `a, a', b, b', c`: a *pair* of a value and its blinder for each secret, then c.

use std::ops::Range;

use super::parameters::{Parameters, Purpose};
use super::pledge;
use crate::curve::{Curve, SCALAR_SIZE};
use crate::primitives::one_use_key::ENCRYPTION_KEY_SIZE;
use crate::primitives::proof::PROOF_SIZE;
use crate::wire::merkle::NODE_SIZE;

/// The number of scalars in a pair.
pub const PAIR: usize = 2;
/// The place of the value in a pair.
pub const VALUE: usize = 0;
/// The place of the blinder in a pair.
pub const BLINDER: usize = 1;

/// The shape of one dealer's dealing. The ranges are of its bytes.
#[derive(Clone)]
pub struct Layout {
    pub is_dispersed: bool,
    pub secrets: usize,
    pub has_coin: bool,
    /// The number of scalars in a share.
    pub share_length: usize,
    pub commitment_size: usize,
    /// The lowest member that has a ciphertext.
    pub first_with_ciphertext: usize,
    pub key_commitments: Range<usize>,
    pub coin_commitment: Range<usize>,
    pub ephemeral_key: Range<usize>,
    pub ephemeral_proof: Range<usize>,
    pub ciphertexts: Range<usize>,
    pub hints: Range<usize>,
    pub offsets: Range<usize>,
    pub pledge: Range<usize>,
}

impl Layout {
    pub fn new<C: Curve>(parameters: &Parameters, dealer: usize) -> Self {
        Self::of::<C>(parameters, dealer, false)
    }

    /// That of the common part.
    pub fn dispersed<C: Curve>(parameters: &Parameters, dealer: usize) -> Self {
        Self::of::<C>(parameters, dealer, true)
    }

    fn of<C: Curve>(parameters: &Parameters, dealer: usize, is_dispersed: bool) -> Self {
        let Parameters { n, t, purpose, .. } = *parameters;
        let is_holder = parameters.is_old_holder(dealer);
        let secrets = if is_holder { parameters.keys } else { parameters.secrets() };
        let has_given_secrets = is_holder || matches!(purpose, Purpose::Inputs(_));
        // A coin key sums the t + 1 lowest of n - t dealers, so no later dealer is ever used.
        let has_coin = dealer <= 2 * t + 1;
        let share_length = if has_coin { PAIR * secrets + 1 } else { PAIR * secrets };
        let commitment_size = parameters.commitment_size::<C>();
        let ciphertexts = if is_dispersed { 0 } else { n - (t + 1) };
        let points = (secrets + usize::from(has_coin)) * (t + 1);

        let mut end = if is_dispersed { NODE_SIZE } else { 0 };
        let mut next_part = |size: usize| {
            let start = end;
            end += size;
            start..end
        };
        Self {
            is_dispersed,
            secrets,
            has_coin,
            share_length,
            commitment_size,
            first_with_ciphertext: t + 2,
            key_commitments: next_part(secrets * commitment_size),
            coin_commitment: next_part(if has_coin { commitment_size } else { 0 }),
            ephemeral_key: next_part(ENCRYPTION_KEY_SIZE),
            ephemeral_proof: next_part(PROOF_SIZE),
            ciphertexts: next_part(ciphertexts * share_length * SCALAR_SIZE),
            hints: next_part(if is_dispersed { points * C::HINT_SIZE } else { 0 }),
            offsets: next_part(if has_given_secrets { secrets * SCALAR_SIZE } else { 0 }),
            pledge: next_part(if is_holder { pledge::size::<C>() } else { 0 }),
        }
    }

    pub fn size(&self) -> usize {
        self.pledge.end
    }

    /// Where A, B and C lie together.
    pub fn commitments(&self) -> Range<usize> {
        self.key_commitments.start..self.coin_commitment.end
    }

    /// Where a member's ciphertext lies, if this has one for it.
    pub fn ciphertext(&self, member: usize) -> Option<Range<usize>> {
        let position =
            member.checked_sub(self.first_with_ciphertext).filter(|_| !self.is_dispersed)?;
        let size = self.share_length * SCALAR_SIZE;
        let start = self.ciphertexts.start + position * size;
        Some(start..start + size)
    }
}
