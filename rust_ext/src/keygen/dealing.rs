//! Making and checking a dealing (B).
//!
//! A dealing is `A | B | C | E | proof | ciphertexts`. A and B are Pedersen commitments to the key
//! secrets, C a Feldman commitment to the coin secret, each of exactly t + 1 points. A share is
//! `a, a', b, b', c`. Members 1..=t+1 take their pads as their shares, which fixes the
//! polynomials; only the others have a ciphertext.

use std::sync::OnceLock;

use curve25519_dalek::RistrettoPoint;
use zeroize::Zeroizing;

use super::{Parameters, Party, Scalars, decode_encryption_key, decrypt, encrypt};
use crate::commitment::Commitment;
use crate::curve::{Curve, Ristretto255, SCALAR_SIZE};
use crate::poly::{Lagrange, dot};
use crate::proof::{Statement, proof_size};
use crate::wide::WidePolynomial;
use crate::{Result, ensure};

const EPHEMERAL_SIZE: usize = Ristretto255::POINT_SIZE + proof_size(1);

/// Bytes that the caller keeps too, so that a dealing is held once.
pub type Payload = Box<dyn AsRef<[u8]> + Send + Sync>;

/// The sizes of the parts of one dealer's dealing.
#[derive(Clone, Copy)]
pub struct Layout {
    secrets: usize,
    coin: bool,
    commitment_size: usize,
    ciphertexts: usize,
}

impl Layout {
    pub fn new<C: Curve>(parameters: &Parameters, dealer: usize) -> Self {
        let Parameters { n, t, .. } = *parameters;
        Self {
            secrets: parameters.secrets(),
            // A coin key sums the t + 1 lowest of n - t dealers, so no later dealer is ever used.
            coin: dealer <= 2 * t + 1,
            commitment_size: (t + 1) * C::POINT_SIZE,
            ciphertexts: n - t - 1,
        }
    }

    pub fn size(&self) -> usize {
        self.commitments_size() + EPHEMERAL_SIZE + self.ciphertexts * self.scalars() * SCALAR_SIZE
    }

    pub fn scalars(&self) -> usize {
        2 * self.secrets + usize::from(self.coin)
    }

    fn commitments_size(&self) -> usize {
        (self.secrets + usize::from(self.coin)) * self.commitment_size
    }
}

/// A dealing that has passed the public checks.
pub struct Dealing<C: Curve> {
    pub dealer: usize,
    pub(super) layout: Layout,
    pub(super) ephemeral: RistrettoPoint,
    payload: Payload,
    /// Decoded points take five times the room, and only complaints and coins need them again.
    commitments: OnceLock<Vec<Commitment<C>>>,
}

impl<C: Curve> Dealing<C> {
    pub fn payload(&self) -> &[u8] {
        (*self.payload).as_ref()
    }

    /// The encoded vectors A and B.
    pub fn key_commitments(&self) -> &[u8] {
        &self.payload()[..self.layout.secrets * self.layout.commitment_size]
    }

    pub(super) fn coin_commitment(&self) -> Option<&Commitment<C>> {
        self.commitments().get(self.layout.secrets)
    }

    /// Whether `share` is the good share of `member`.
    pub(super) fn opens(&self, member: usize, share: &[C::Scalar]) -> bool {
        opens(self.commitments(), member, share)
    }

    fn commitments(&self) -> &[Commitment<C>] {
        self.commitments.get_or_init(|| self.decode().expect("they decoded on receipt"))
    }

    fn decode(&self) -> Result<Vec<Commitment<C>>> {
        let encoded = &self.payload()[..self.layout.commitments_size()];
        encoded.chunks(self.layout.commitment_size).map(Commitment::read).collect()
    }

    fn ephemeral_bytes(&self) -> &[u8] {
        &self.payload()[self.layout.commitments_size()..][..Ristretto255::POINT_SIZE]
    }
}

fn opens<C: Curve>(commitments: &[Commitment<C>], member: usize, share: &[C::Scalar]) -> bool {
    commitments.iter().zip(share.chunks(2)).all(|(commitment, opening)| {
        let blinded = opening.get(1).map(|blinder| C::commit(&opening[0], blinder));
        commitment.evaluate(member) == blinded.unwrap_or_else(|| C::mul_g(&opening[0]))
    })
}

impl Party {
    pub fn deal<C: Curve>(&self) -> Vec<u8> {
        let Parameters { n, t, .. } = self.parameters;
        let layout = Layout::new::<C>(&self.parameters, self.me);
        let e = Zeroizing::new(self.randomness("ephemeral").to_scalar::<Ristretto255>());
        let ephemeral = Ristretto255::mul_g(&e);
        let encoded = Ristretto255::encode_point(&ephemeral);
        let pads_of = |j: usize| {
            let shared = Zeroizing::new(self.encryption_keys[j - 1].0 * *e);
            self.share_pads::<C>(self.me, j, &encoded, &shared)
        };
        let pads: Vec<Scalars<C>> = (1..=n).map(pads_of).collect();

        let weights = Lagrange::<C::Scalar>::of_members(1..=t + 1).coefficient_weights();
        let through_pads = |i: usize| {
            let coefficients = weights.iter().map(|row| dot(row, pads.iter().map(|pad| pad[i])));
            Zeroizing::new(coefficients.collect())
        };
        let polynomials: Vec<Scalars<C>> = (0..layout.scalars()).map(through_pads).collect();

        let mut payload = Vec::with_capacity(layout.size());
        for pair in polynomials.chunks(2) {
            Commitment::<C>::write(&pair[0], pair.get(1).map(|blinder| &blinder[..]), &mut payload);
        }
        payload.extend(&encoded);
        let statement = self.ephemeral_statement(self.me, ephemeral);
        payload.extend(statement.prove(std::slice::from_ref(&e), &self.seed));
        let polynomials: Vec<_> = polynomials.iter().map(|p| WidePolynomial::<C>::new(p)).collect();
        for j in t + 2..=n {
            let share = polynomials.iter().map(|polynomial| polynomial.evaluate(j));
            let share: Scalars<C> = Zeroizing::new(share.collect());
            payload.extend(encrypt::<C>(&share, &pads[j - 1]));
        }
        payload
    }

    /// Run the public checks, and return the dealing with this member's share if that is good.
    pub fn receive_dealing<C: Curve>(
        &self,
        dealer: usize,
        payload: Payload,
    ) -> Result<(Dealing<C>, Option<Scalars<C>>)> {
        self.parameters.check_member(dealer)?;
        let layout = Layout::new::<C>(&self.parameters, dealer);
        let bytes = (*payload).as_ref();
        // The length fixes the number of coefficients: one more would raise the threshold.
        ensure(bytes.len() == layout.size(), "the dealing has the wrong length")?;
        let (ephemeral, proof) =
            bytes[layout.commitments_size()..][..EPHEMERAL_SIZE].split_at(Ristretto255::POINT_SIZE);
        let ephemeral = decode_encryption_key(ephemeral)?;
        self.ephemeral_statement(dealer, ephemeral).verify(proof)?;

        let dealing = Dealing { dealer, layout, ephemeral, payload, commitments: OnceLock::new() };
        let commitments = dealing.decode()?;
        let shared = Zeroizing::new(ephemeral * *self.decryption_key);
        let share = self.decrypt_share(&dealing, self.me, &shared).ok();
        Ok((dealing, share.filter(|share| opens(&commitments, self.me, share))))
    }

    /// What `member` finds in a dealing, given the point that it shares with the dealer.
    pub(super) fn decrypt_share<C: Curve>(
        &self,
        dealing: &Dealing<C>,
        member: usize,
        shared: &RistrettoPoint,
    ) -> Result<Scalars<C>> {
        let pads = self.share_pads::<C>(dealing.dealer, member, dealing.ephemeral_bytes(), shared);
        let Some(position) = member.checked_sub(self.parameters.t + 2) else {
            return Ok(pads);
        };
        let size = pads.len() * SCALAR_SIZE;
        let start = dealing.layout.commitments_size() + EPHEMERAL_SIZE + position * size;
        decrypt::<C>(dealing.payload().get(start..start + size).unwrap_or_default(), pads)
    }

    fn share_pads<C: Curve>(
        &self,
        dealer: usize,
        member: usize,
        ephemeral: &[u8],
        shared: &RistrettoPoint,
    ) -> Scalars<C> {
        let hash = self.parameters.hash("share").number(dealer).number(member).bytes(ephemeral);
        hash.bytes(&self.encryption_keys[member - 1].1)
            .bytes(&Zeroizing::new(shared.compress()).0)
            .to_scalars::<C>(Layout::new::<C>(&self.parameters, dealer).scalars())
    }

    /// A dealer must know the logarithm of E, or a complaint could open another dealer's share.
    fn ephemeral_statement(&self, dealer: usize, point: RistrettoPoint) -> Statement<Ristretto255> {
        Statement::knowledge(self.parameters.hash("dealer").number(dealer), point)
    }
}
