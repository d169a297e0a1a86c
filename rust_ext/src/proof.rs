//! One Fiat-Shamir proof for every statement of the form "I know logarithms such that ...".
//!
//! With one equation it is Schnorr's proof, and with two on one witness Chaum and Pedersen's.
//! The encoding is the challenge followed by one response per witness.

use group::Group;
use zeroize::Zeroizing;

use crate::curve::{Curve, SCALAR_SIZE};
use crate::hash::Hash;
use crate::secret::Secret;
use crate::{Result, ensure};

/// `image = witnesses[witness] * base`
pub struct Equation<C: Curve> {
    pub image: C::Point,
    pub witness: usize,
    pub base: C::Point,
}

pub struct Statement<C: Curve> {
    equations: Vec<Equation<C>>,
    /// Covers the caller's context and every base and image.
    hash: Hash,
}

pub const fn proof_size(witnesses: usize) -> usize {
    (1 + witnesses) * SCALAR_SIZE
}

impl<C: Curve> Statement<C> {
    pub fn new(context: Hash, equations: Vec<Equation<C>>) -> Self {
        let hash = equations.iter().fold(context, |hash, equation| {
            hash.bytes(&name_of::<C>(&equation.base)).bytes(&C::encode_point(&equation.image))
        });
        Self { equations, hash }
    }

    /// Knowledge of the logarithm of `public`.
    pub fn knowledge(context: Hash, public: C::Point) -> Self {
        let base = C::Point::generator();
        Self::new(context, vec![Equation { image: public, witness: 0, base }])
    }

    /// `image` is the same multiple of `base` as `public` is of G.
    pub fn equality(context: Hash, public: C::Point, base: C::Point, image: C::Point) -> Self {
        let first = Equation { image: public, witness: 0, base: C::Point::generator() };
        Self::new(context, vec![first, Equation { image, witness: 0, base }])
    }

    /// The nonces depend on the whole statement, the witnesses and `seed`, so no two statements
    /// share one, and proving again after a restart gives the same bytes.
    pub fn prove(&self, witnesses: &[C::Scalar], seed: &Secret) -> Vec<u8> {
        let mut hash = Hash::new("nonce").secret(seed).bytes(&self.hash.clone().finish()[..]);
        for witness in witnesses {
            hash = hash.bytes(&Zeroizing::new(C::encode_scalar(witness))[..]);
        }
        let nonces = hash.to_scalars::<C>(witnesses.len());
        let challenge = self.challenge(|equation| equation.base * nonces[equation.witness]);
        let responses = nonces.iter().zip(witnesses).map(|(nonce, x)| challenge * x + nonce);
        [challenge].into_iter().chain(responses).flat_map(|s| C::encode_scalar(&s)).collect()
    }

    pub fn verify(&self, proof: &[u8]) -> Result<()> {
        let witnesses = self.equations.iter().map(|equation| equation.witness + 1).max();
        ensure(proof.len() == proof_size(witnesses.unwrap_or(0)), "a proof has the wrong length")?;
        let scalars: Vec<_> =
            proof.chunks(SCALAR_SIZE).map(C::decode_scalar).collect::<Result<_>>()?;
        let (challenge, responses) = (scalars[0], &scalars[1..]);
        let expected = self.challenge(|equation| {
            let response = responses[equation.witness];
            if equation.base == C::Point::generator() {
                return C::mul_add_g(&-challenge, &equation.image, &response);
            }
            C::multi_exp(&[(response, equation.base), (-challenge, equation.image)])
        });
        ensure(expected == challenge, "a proof does not verify")
    }

    fn challenge(&self, nonce_point: impl Fn(&Equation<C>) -> C::Point) -> C::Scalar {
        let absorb = |hash: Hash, equation| hash.bytes(&C::encode_point(&nonce_point(equation)));
        self.equations.iter().fold(self.hash.clone(), absorb).to_scalar::<C>()
    }
}

/// A base's encoding, or for the two generators a letter, which saves an inversion.
fn name_of<C: Curve>(base: &C::Point) -> Vec<u8> {
    match *base {
        point if point == C::Point::generator() => b"G".to_vec(),
        point if point == C::h() => b"H".to_vec(),
        point => C::encode_point(&point),
    }
}
