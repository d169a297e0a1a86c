//! Making and checking a dealing: complete secret sharing (rules B.1 to B.6), which is the ACSS of
//! Algorithm 1, lines 2 and 3. `layout.rs` describes the bytes.
//!
//! The dealer derives one pad for each scalar of each member's share. Members 1 to t + 1 take their
//! pads as their shares, which fixes the polynomials, so only the others need a ciphertext.

use std::ops::Range;
use std::slice::Chunks;
use std::sync::OnceLock;

use curve25519_dalek::RistrettoPoint;
use ff::Field;
use group::Group;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::layout::{BLINDER, Layout, PAIR, VALUE};
use super::openings::{self, Claim};
use super::pads::{decrypt, encrypt};
use super::parameters::Parameters;
use super::party::Party;
use crate::algebra::wide::{Newton, WidePolynomial};
use crate::curve::{Curve, Ristretto255, SCALAR_SIZE, Scalars};
use crate::primitives::commitment::Commitment;
use crate::primitives::hash::Hash;
use crate::primitives::one_use_key::{DecryptionKey, decode_encryption_key, hash_shared_point};
use crate::primitives::proof::{Equation, Statement};
use crate::{Result, ensure};

/// Bytes that the caller keeps too, so that a dealing is held once.
pub type Payload = Box<dyn AsRef<[u8]> + Send + Sync>;

/// Why a dealing fails the public checks, or else the dealing and this member's share if that is good.
pub type Verdict<C> = Result<(Dealing<C>, Option<Scalars<C>>)>;

type Mixture<C> = (Scalars<C>, Vec<<C as Curve>::Point>);

/// A dealing that has passed the public checks.
pub struct Dealing<C: Curve> {
    pub dealer: usize,
    pub(super) layout: Layout,
    pub(super) ephemeral_key: RistrettoPoint,
    payload: Payload,
    /// Decoded points take five times the room, and only complaints and coins need them again.
    commitments: OnceLock<Vec<Commitment<C>>>,
    coin_commitment: OnceLock<Commitment<C>>,
    /// Secret weights and the commitments' sum under them, to test many HELP against.
    pub(super) mixed: OnceLock<Mixture<C>>,
}

impl<C: Curve> Dealing<C> {
    pub fn payload(&self) -> &[u8] {
        (*self.payload).as_ref()
    }

    /// The encoded commitments A and B.
    pub fn key_commitments(&self) -> &[u8] {
        self.part(&self.layout.key_commitments)
    }

    /// The commitments A and B.
    pub fn secret_commitments(&self) -> &[Commitment<C>] {
        &self.commitments()[..self.layout.secrets]
    }

    /// The commitment C, if this dealer has a coin secret.
    pub(super) fn coin_commitment(&self) -> Option<&Commitment<C>> {
        if !self.layout.has_coin {
            return None;
        }
        let decode = || self.read_commitment(self.layout.secrets).expect("it decoded on receipt");
        Some(self.coin_commitment.get_or_init(decode))
    }

    /// The pledge is empty unless the dealer is an old holder.
    pub(super) fn pledge(&self) -> &[u8] {
        self.part(&self.layout.pledge)
    }

    /// Whether `share` is the share that the dealer committed to for `member`.
    pub(super) fn is_good_share(&self, member: usize, share: &[C::Scalar]) -> bool {
        Self::evaluate_each(&[self], member).into_iter().zip(share.chunks(PAIR)).all(
            |(value, pair)| {
                // The coin secret comes last, and has no blinder.
                let opened = match pair.get(BLINDER) {
                    Some(blinder) => C::commit(&pair[VALUE], blinder),
                    None => C::mul_g(&pair[VALUE]),
                };
                value.is_ok_and(|value| value == opened)
            },
        )
    }

    /// A, B and C.
    pub(super) fn commitments(&self) -> &[Commitment<C>] {
        let decode = |read: Result<_>| read.expect("it decoded on receipt");
        self.commitments.get_or_init(|| self.read_commitments().map(decode).collect())
    }

    /// The value at a member's index of each commitment of each dealing in turn.
    fn evaluate_each(dealings: &[&Self], member: usize) -> Vec<Result<C::Point>> {
        if dealings.iter().all(|dealing| dealing.layout.hints.is_empty()) {
            let encoded = dealings.iter().flat_map(|dealing| dealing.encoded_commitments());
            return Commitment::<C>::evaluate_each(&encoded.collect::<Vec<_>>(), member);
        }
        let commitments = dealings.iter().flat_map(|dealing| dealing.read_commitments());
        commitments.map(|commitment| Ok(commitment?.evaluate(member))).collect()
    }

    fn read_commitments(&self) -> impl Iterator<Item = Result<Commitment<C>>> {
        (0..self.encoded_commitments().len()).map(|position| self.read_commitment(position))
    }

    fn read_commitment(&self, position: usize) -> Result<Commitment<C>> {
        let count = self.encoded_commitments().len();
        let one_of = |range: &Range<usize>| {
            let size = range.len() / count;
            &self.part(range)[position * size..][..size]
        };
        Commitment::read_with_hints(one_of(&self.layout.commitments()), one_of(&self.layout.hints))
    }

    fn encoded_commitments(&self) -> Chunks<'_, u8> {
        self.part(&self.layout.commitments()).chunks(self.layout.commitment_size)
    }

    fn part(&self, range: &Range<usize>) -> &[u8] {
        &self.payload()[range.clone()]
    }
}

impl Party {
    /// A dealing of random secrets.
    pub fn deal<C: Curve>(&self) -> Vec<u8> {
        self.deal_given::<C>(&[])
    }

    /// A dealing of these secrets, if its layout has offsets, and of random ones for the rest.
    pub fn deal_given<C: Curve>(&self, given: &[C::Scalar]) -> Vec<u8> {
        let (payload, _) = self.deal_and_keep_blinders::<C>(given);
        payload
    }

    /// The dealing without any pledge, and the blinder of each secret.
    pub(super) fn deal_and_keep_blinders<C: Curve>(
        &self,
        given: &[C::Scalar],
    ) -> (Vec<u8>, Scalars<C>) {
        let n = self.parameters.n;
        let layout = Layout::new::<C>(&self.parameters, self.me);

        // The ephemeral key gives each member's pads (rules B.3 and B.4).
        let ephemeral_secret = DecryptionKey::derive(self.randomness("ephemeral"));
        let ephemeral_key = ephemeral_secret.encryption_key();
        let encoded_key = Ristretto255::encode_point(&ephemeral_key);
        let pads_of = |member: usize| {
            let shared = ephemeral_secret.shared_point(&self.peer(member).encryption_key);
            self.share_pads::<C>(self.me, member, &encoded_key, &shared)
        };
        let pads: Vec<Scalars<C>> = (1..=n).map(pads_of).collect();

        // The pads give the polynomials (rule B.1), whose constant terms are the random secrets of
        // Algorithm 1, line 2.
        let mut polynomials = polynomials_through::<C>(&pads[..=self.parameters.t]);
        let offsets = move_onto::<C>(given, &mut polynomials, layout.offsets.len() / SCALAR_SIZE);
        let blinders = polynomials.chunks_exact(PAIR).map(|pair| pair[BLINDER][0]);
        let blinders = Zeroizing::new(blinders.collect());

        // The commitments come first (rule B.2).
        let mut payload = Vec::with_capacity(layout.size());
        for pair in polynomials.chunks(PAIR) {
            let blinders = pair.get(BLINDER).map(|blinders| &blinders[..]);
            Commitment::<C>::write(&pair[VALUE], blinders, &mut payload);
        }
        payload.extend(&encoded_key);
        let statement = self.ephemeral_statement(self.me, ephemeral_key, &encoded_key);
        payload.extend(ephemeral_secret.prove(&statement, &self.seed));

        let wide: Vec<_> = polynomials.iter().map(|each| WidePolynomial::<C>::new(each)).collect();
        for member in layout.first_with_ciphertext..=n {
            let values = wide.iter().map(|polynomial| polynomial.evaluate(member));
            let share: Scalars<C> = Zeroizing::new(values.collect());
            payload.extend(encrypt::<C>(&share, &pads[member - 1]));
        }
        payload.extend(offsets.iter().flat_map(C::encode_scalar));
        (payload, blinders)
    }

    /// The ciphertexts of a whole dealing, and what follows their root in its common part.
    pub fn take_apart<'a, C: Curve>(
        &self,
        dealer: usize,
        dealing: &'a [u8],
    ) -> Result<(&'a [u8], Vec<u8>)> {
        let layout = Layout::new::<C>(&self.parameters, dealer);
        ensure(dealing.len() == layout.size(), "the dealing has the wrong length")?;
        let hints = match C::HINT_SIZE {
            0 => Vec::new(),
            _ => Commitment::<C>::read(&dealing[layout.commitments()])?.hints(),
        };
        let Range { start, end } = layout.ciphertexts;
        Ok((&dealing[start..end], [&dealing[..start], &hints, &dealing[end..]].concat()))
    }

    /// Run the public checks, and return the dealing with this member's share if that is good.
    /// Together they are the predicate of the dealing's broadcast (rule B.5).
    pub fn receive_dealing<C: Curve>(&self, dealer: usize, payload: Payload) -> Verdict<C> {
        self.receive_dealings(vec![(dealer, payload)]).remove(0)
    }

    /// The same for each dealer and payload in turn, at less cost. No dealing affects the verdict
    /// on another.
    pub fn receive_dealings<C: Curve>(&self, payloads: Vec<(usize, Payload)>) -> Vec<Verdict<C>> {
        let read = |(dealer, payload)| self.read_dealing(dealer, payload, Layout::new::<C>);
        self.open_dealings(payloads.into_iter().map(read).collect(), &[])
    }

    /// The same for the common parts of dispersed dealings. `ciphertexts` has this member's of each,
    /// which the caller has found under that root.
    pub fn receive_dispersed<C: Curve>(
        &self,
        payloads: Vec<(usize, Payload)>,
        ciphertexts: &[&[u8]],
    ) -> Vec<Verdict<C>> {
        let read = |(dealer, payload)| self.read_dealing(dealer, payload, Layout::dispersed::<C>);
        self.open_dealings(payloads.into_iter().map(read).collect(), ciphertexts)
    }

    fn open_dealings<C: Curve>(
        &self,
        dealings: Vec<Result<Dealing<C>>>,
        dispersed: &[&[u8]],
    ) -> Vec<Verdict<C>> {
        let readable: Vec<_> = dealings.iter().flatten().collect();
        let mut values = Dealing::evaluate_each(&readable, self.me).into_iter();

        let mut claims = Vec::with_capacity(dealings.len());
        let open = |(position, dealing): (usize, Result<Dealing<C>>)| {
            let dealing = dealing?;
            // All of this dealing's values are taken, even if the first is an error.
            let own: Vec<_> = values.by_ref().take(dealing.encoded_commitments().len()).collect();
            let expected = own.into_iter().collect::<Result<Vec<_>>>()?;
            if self.parameters.is_old_holder(dealing.dealer) {
                self.verify_pledge::<C>(
                    dealing.dealer,
                    dealing.pledge(),
                    dealing.key_commitments(),
                )?;
            }
            let shared = self.decryption_key.shared_point(&dealing.ephemeral_key);
            let ciphertext = dispersed.get(position).copied().unwrap_or_default();
            let share = self.decrypt_share(&dealing, self.me, &shared, ciphertext).ok();
            if let Some(share) = &share {
                let secret = self.source_of_weights(&dealing, share);
                claims.push(Claim::<C>::new(position, &expected, share, &secret));
            }
            Ok((dealing, share))
        };
        let mut verdicts: Vec<Verdict<C>> = dealings.into_iter().enumerate().map(open).collect();

        for claim in openings::find_bad(&claims) {
            if let Ok((_, share)) = &mut verdicts[claim.position] {
                *share = None;
            }
        }
        verdicts
    }

    /// The public checks that need no commitment. The proof is sent without its nonce point, which
    /// must be computed in order to hash it, so proofs cannot be summed as openings are.
    fn read_dealing<C: Curve>(
        &self,
        dealer: usize,
        payload: Payload,
        layout_of: fn(&Parameters, usize) -> Layout,
    ) -> Result<Dealing<C>> {
        self.parameters.check_dealer(dealer)?;
        let layout = layout_of(&self.parameters, dealer);
        let bytes = (*payload).as_ref();
        // The length fixes the number of coefficients, and one more would raise the threshold.
        ensure(bytes.len() == layout.size(), "the dealing has the wrong length")?;
        let encoded_key = &bytes[layout.ephemeral_key.clone()];
        let ephemeral_key = decode_encryption_key(encoded_key)?;
        let proof = &bytes[layout.ephemeral_proof.clone()];
        self.ephemeral_statement(dealer, ephemeral_key, encoded_key).verify(proof)?;
        Ok(Dealing {
            dealer,
            layout,
            ephemeral_key,
            payload,
            commitments: OnceLock::new(),
            coin_commitment: OnceLock::new(),
            mixed: OnceLock::new(),
        })
    }

    /// Other commitments or another share get other weights, so nothing that a dealer might learn
    /// from one check helps it in the next.
    pub(super) fn source_of_weights<C: Curve>(
        &self,
        dealing: &Dealing<C>,
        share: &[C::Scalar],
    ) -> Hash {
        let hash = self.randomness("share-weight").number(dealing.dealer);
        let hash = hash.bytes(&Sha256::digest(dealing.part(&dealing.layout.commitments())));
        share.iter().fold(hash, Hash::scalar::<C>)
    }

    /// What `member` finds in a dealing, given the point that it shares with the dealer, and its
    /// ciphertext if that was `dispersed`.
    pub(super) fn decrypt_share<C: Curve>(
        &self,
        dealing: &Dealing<C>,
        member: usize,
        shared: &RistrettoPoint,
        dispersed: &[u8],
    ) -> Result<Scalars<C>> {
        let layout = &dealing.layout;
        let ephemeral_key = dealing.part(&layout.ephemeral_key);
        let pads = self.share_pads::<C>(dealing.dealer, member, ephemeral_key, shared);
        if member >= layout.first_with_ciphertext {
            let within = layout.ciphertext(member).map(|range| dealing.part(&range));
            return decrypt::<C>(within.unwrap_or(dispersed), pads);
        }
        let mut share = pads;
        let offsets = dealing.part(&layout.offsets).chunks(SCALAR_SIZE);
        for (pair, offset) in share.chunks_mut(PAIR).zip(offsets) {
            pair[VALUE] += C::decode_scalar(offset)?;
        }
        Ok(share)
    }

    fn share_pads<C: Curve>(
        &self,
        dealer: usize,
        member: usize,
        ephemeral_key: &[u8],
        shared: &RistrettoPoint,
    ) -> Scalars<C> {
        let context = self.parameters.hash("share").number(dealer).number(member);
        let context = context.bytes(ephemeral_key).bytes(&self.peer(member).encoded_key);
        let layout = Layout::new::<C>(&self.parameters, dealer);
        hash_shared_point(context, shared).to_scalars::<C>(layout.share_length)
    }

    /// A dealer must know the logarithm of E. If it could reuse another dealer's E, an honest
    /// complaint would open the share from that other dealer.
    fn ephemeral_statement(
        &self,
        dealer: usize,
        key: RistrettoPoint,
        encoded_key: &[u8],
    ) -> Statement<Ristretto255> {
        let context = self.parameters.hash("dealer").number(dealer);
        let equation = Equation { image: key, witness: 0, base: RistrettoPoint::generator() };
        Statement::with_encoded_images(context, vec![equation], encoded_key)
    }
}

/// The polynomials that give members 1, 2, ... these shares: one for each scalar of a share.
fn polynomials_through<C: Curve>(shares: &[Scalars<C>]) -> Vec<Scalars<C>> {
    let newton = Newton::<C>::new(shares.len());
    let polynomial = |scalar: usize| newton.interpolate(shares.iter().map(|share| share[scalar]));
    (0..shares[0].len()).map(polynomial).collect()
}

/// Put the given secrets in place of the random ones, and return the `count` offsets by which that
/// moves every share.
fn move_onto<C: Curve>(
    given: &[C::Scalar],
    polynomials: &mut [Scalars<C>],
    count: usize,
) -> Vec<C::Scalar> {
    let mut offsets = vec![C::Scalar::ZERO; count];
    for ((pair, offset), secret) in polynomials.chunks_mut(PAIR).zip(&mut offsets).zip(given) {
        let constant = &mut pair[VALUE][0];
        *offset = *secret - *constant;
        *constant = *secret;
    }
    offsets
}
