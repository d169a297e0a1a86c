//! FROST (RFC 9591), for any ciphersuite. Member j's identifier is j, and section numbers are the
//! RFC's.

use std::sync::Mutex;

use group::Group;
use zeroize::Zeroizing;

use super::shared_key::SharedKey;
use crate::algebra::polynomial::point;
use crate::curve::{Curve, SCALAR_SIZE};
use crate::primitives::handle::lock;
use crate::primitives::secret::Secret;
use crate::wire::received::{Received, senders};
use crate::{Invalid, Result, ensure};

const NEGATED_KEY: &str = "the ciphersuite takes only the negative of this key";

pub type Scalar<F> = <<F as Ciphersuite>::Curve as Curve>::Scalar;
pub type Point<F> = <<F as Ciphersuite>::Curve as Curve>::Point;

/// A group and its hashes (section 6). One curve may have several ciphersuites.
///
/// The provided methods follow the RFC. A suite overrides them where its signatures must verify
/// under another standard. Each hash is of its `input`'s parts, one after another.
pub trait Ciphersuite: 'static {
    type Curve: Curve;

    /// H1, H2 and H3, whose labels are `rho`, `chal` and `nonce`. The input may be secret.
    fn hash_to_scalar(label: &[u8], input: &[&[u8]]) -> Scalar<Self>;

    /// H4 and H5, whose labels are `msg` and `com`.
    fn hash(label: &[u8], input: &[&[u8]]) -> Vec<u8>;

    /// The challenge of a signature (section 4.6).
    fn challenge(commitment: &Point<Self>, key: &Point<Self>, message: &[u8]) -> Scalar<Self> {
        let commitment = Self::Curve::encode_point(commitment);
        let key = Self::Curve::encode_point(key);
        Self::hash_to_scalar(b"chal", &[&commitment, &key, message])
    }

    /// Whether a key or a signature can stand for this point. If not, it can for the negative.
    fn is_representable(_point: &Point<Self>) -> bool {
        true
    }

    fn encode_signature(commitment: &Point<Self>, response: &Scalar<Self>) -> Vec<u8> {
        let mut signature = Self::Curve::encode_point(commitment);
        signature.extend(Self::Curve::encode_scalar(response));
        signature
    }

    /// The group commitment, which must not be the identity, and the response.
    fn decode_signature(signature: &[u8]) -> Result<(Point<Self>, Scalar<Self>)> {
        let point_size = Self::Curve::POINT_SIZE;
        ensure(signature.len() == point_size + SCALAR_SIZE, "the signature has the wrong length")?;
        let (commitment, response) = signature.split_at(point_size);
        Ok((Self::Curve::decode_nonzero(commitment)?, Self::Curve::decode_scalar(response)?))
    }
}

/// A signer's two nonces. They cannot be copied or stored, and signing consumes them.
pub struct NoncePair {
    hiding: Secret,
    binding: Secret,
    commitment: Vec<u8>,
}

/// What a signer keeps between the two rounds: a pair of nonces that can be taken out once.
pub struct Nonces {
    pub commitment: Vec<u8>,
    unused: Mutex<Option<NoncePair>>,
}

impl Nonces {
    /// Round one (section 5.1). Only test vectors choose the `randomness` of the two nonces.
    pub fn new<F: Ciphersuite>(share: &Secret, randomness: Option<[Secret; 2]>) -> Result<Self> {
        let [hiding, binding] = match randomness {
            Some(chosen) => chosen,
            None => [Secret::random()?, Secret::random()?],
        };
        let generate = |random: &Secret| {
            Zeroizing::new(F::hash_to_scalar(b"nonce", &[random.expose(), share.expose()]))
        };
        let hiding = generate(&hiding);
        let binding = generate(&binding);
        let points = [F::Curve::mul_g(&hiding), F::Curve::mul_g(&binding)];
        let commitment = F::Curve::encode_points(&points);
        let pair = NoncePair {
            hiding: Secret::from_scalar::<F::Curve>(&hiding),
            binding: Secret::from_scalar::<F::Curve>(&binding),
            commitment: commitment.clone(),
        };
        Ok(Self { commitment, unused: Mutex::new(Some(pair)) })
    }

    /// This works once, since signing twice with the same nonces would give the share away.
    pub fn take(&self) -> Result<NoncePair> {
        lock(&self.unused).take().ok_or(Invalid("the nonces have been used"))
    }
}

/// A signer's commitment to its two nonces.
pub struct NonceCommitment<F: Ciphersuite> {
    hiding: Point<F>,
    binding: Point<F>,
}

impl<F: Ciphersuite> NonceCommitment<F> {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        ensure(bytes.len() == 2 * F::Curve::POINT_SIZE, "a commitment has the wrong length")?;
        let (hiding, binding) = bytes.split_at(F::Curve::POINT_SIZE);
        Ok(Self {
            hiding: F::Curve::decode_nonzero(hiding)?,
            binding: F::Curve::decode_nonzero(binding)?,
        })
    }
}

/// One of the signers of a session.
struct Participant<F: Ciphersuite> {
    member: usize,
    encoded_commitment: Vec<u8>,
    commitment: NonceCommitment<F>,
    binding_factor: Scalar<F>,
    lagrange_weight: Scalar<F>,
}

/// One attempt to sign a message: the signers, and all that follows from their commitments.
pub struct FrostSession<F: Ciphersuite> {
    participants: Vec<Participant<F>>,
    /// The R of the signature, after any negation.
    group_commitment: Point<F>,
    negates_nonces: bool,
    challenge: Scalar<F>,
}

impl<F: Ciphersuite> FrostSession<F> {
    /// The commitments must be valid, and those of a quorum.
    pub fn new(
        key: &SharedKey<F::Curve>,
        message: &[u8],
        commitments: &[Received],
    ) -> Result<Self> {
        ensure(F::is_representable(&key.public_key), NEGATED_KEY)?;
        let weights = key.weights(&senders(commitments))?;
        let factors = binding_factors::<F>(&key.public_key, message, commitments);
        let mut participants = Vec::with_capacity(commitments.len());
        for (position, &(member, bytes)) in commitments.iter().enumerate() {
            participants.push(Participant {
                member,
                encoded_commitment: bytes.to_vec(),
                commitment: NonceCommitment::<F>::decode(bytes)?,
                binding_factor: factors[position],
                lagrange_weight: weights[position],
            });
        }

        let sum = sum_commitments(&participants);
        ensure(!F::Curve::is_identity(&sum), "the group commitment is the identity")?;
        let negates_nonces = !F::is_representable(&sum);
        let group_commitment = if negates_nonces { -sum } else { sum };
        let challenge = F::challenge(&group_commitment, &key.public_key, message);
        Ok(Self { participants, group_commitment, negates_nonces, challenge })
    }

    /// Round two (section 5.2). The session must have this member with these nonces' commitment.
    pub fn sign(
        &self,
        member: usize,
        share: &Scalar<F>,
        nonces: NoncePair,
    ) -> Result<[u8; SCALAR_SIZE]> {
        let signer = self.participant(member)?;
        let is_unaltered = signer.encoded_commitment == nonces.commitment;
        ensure(is_unaltered, "the signer's commitment was altered")?;
        let hiding = nonces.hiding.to_scalar::<F::Curve>()?;
        let binding = nonces.binding.to_scalar::<F::Curve>()?;
        let mut nonce = Zeroizing::new(*hiding + *binding * signer.binding_factor);
        if self.negates_nonces {
            *nonce = -*nonce;
        }
        Ok(F::Curve::encode_scalar(&(*nonce + signer.lagrange_weight * self.challenge * share)))
    }

    /// Check one signer's share of the signature (section 5.4).
    pub fn verify_share(&self, key: &SharedKey<F::Curve>, (member, bytes): Received) -> Result<()> {
        let signer = self.participant(member)?;
        let public_share = key.public_share(member)?;
        let response = F::Curve::decode_scalar(bytes)?;
        let NonceCommitment { mut hiding, mut binding } = signer.commitment;
        if self.negates_nonces {
            hiding = -hiding;
            binding = -binding;
        }
        let terms = [
            (signer.binding_factor, binding),
            (signer.lagrange_weight * self.challenge, public_share),
            (-response, Point::<F>::generator()),
        ];
        let residue = hiding + F::Curve::multi_exp(&terms);
        ensure(F::Curve::is_identity(&residue), "the share does not verify")
    }

    /// The signature, from one verified share of each signer (section 5.3).
    pub fn aggregate(&self, shares: &[&[u8]]) -> Result<Vec<u8>> {
        ensure(shares.len() == self.participants.len(), "a signer's share is missing")?;
        let responses = shares.iter().map(|share| F::Curve::decode_scalar(share));
        let response: Scalar<F> = responses.sum::<Result<_>>()?;
        Ok(F::encode_signature(&self.group_commitment, &response))
    }

    fn participant(&self, member: usize) -> Result<&Participant<F>> {
        let found = self.participants.iter().find(|signer| signer.member == member);
        found.ok_or(Invalid("the member is not among the signers"))
    }
}

/// The binding factor of each signer in turn (section 4.4).
fn binding_factors<F: Ciphersuite>(
    public_key: &Point<F>,
    message: &[u8],
    commitments: &[Received],
) -> Vec<Scalar<F>> {
    let identifier = |member: usize| F::Curve::encode_scalar(&point(member));
    let mut commitment_list = Vec::new();
    for &(member, commitment) in commitments {
        commitment_list.extend(identifier(member));
        commitment_list.extend(commitment);
    }
    let prefix = [
        F::Curve::encode_point(public_key),
        F::hash(b"msg", &[message]),
        F::hash(b"com", &[&commitment_list]),
    ]
    .concat();
    let factor = |member: usize| F::hash_to_scalar(b"rho", &[&prefix, &identifier(member)]);
    commitments.iter().map(|(member, _)| factor(*member)).collect()
}

/// The group commitment (section 4.5).
fn sum_commitments<F: Ciphersuite>(signers: &[Participant<F>]) -> Point<F> {
    let hiding: Point<F> = signers.iter().map(|signer| signer.commitment.hiding).sum();
    let factors = signers.iter().map(|signer| signer.binding_factor);
    let binding = signers.iter().map(|signer| signer.commitment.binding);
    hiding + F::Curve::weighted_sum(factors, binding)
}

/// Check a Schnorr signature under the group's public key.
pub fn verify<F: Ciphersuite>(public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<()> {
    let (commitment, response) = F::decode_signature(signature)?;
    let key = F::Curve::decode_nonzero(public_key)?;
    ensure(F::is_representable(&key), NEGATED_KEY)?;
    let challenge = F::challenge(&commitment, &key, message);
    let expected = F::Curve::mul_add_g(&-challenge, &key, &response);
    ensure(expected == commitment, "the signature does not verify")
}
