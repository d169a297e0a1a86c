//! FROST knows its group and its hashes only through `Ciphersuite`. These tests drive it with two
//! further suites on secp256k1.

use adkg_native::algebra::domain::Domain;
use adkg_native::curve::{Curve, Secp256k1};
use adkg_native::primitives::hash::Hash;
use adkg_native::primitives::secret::Secret;
use adkg_native::schemes::frost::{Ciphersuite, FrostSession, Nonces, verify};
use adkg_native::schemes::frost_suites::{Ed25519Sha512, Ristretto255Sha512};
use adkg_native::schemes::shared_key::SharedKey;
use adkg_native::{Invalid, Result, ensure};
use hash2curve::ExpandMsgXmd;
use k256::{ProjectivePoint, Scalar};
use serde_json::Value;

use crate::support::{shared_vector, unhex};
use sha2::digest::consts::U48;
use sha2::{Digest, Sha256};

use crate::fixtures::ceremony::secret;
use crate::fixtures::key::{public, share, shared_key};

/// FROST(secp256k1, SHA-256), from section 6.5 of RFC 9591.
struct Secp256k1Sha256;

const CONTEXT: &[u8] = b"FROST-secp256k1-SHA256-v1";

impl Ciphersuite for Secp256k1Sha256 {
    type Curve = Secp256k1;

    fn hash_to_scalar(label: &[u8], input: &[&[u8]]) -> Scalar {
        let tag = [CONTEXT, label];
        hash2curve::hash_to_scalar::<k256::Secp256k1, ExpandMsgXmd<Sha256>, U48>(input, &tag)
            .unwrap()
    }

    fn hash(label: &[u8], input: &[&[u8]]) -> Vec<u8> {
        Sha256::digest([CONTEXT, label, &input.concat()].concat()).to_vec()
    }
}

/// A toy suite that overrides every hook. Its signatures have only the x of an R whose y is even.
struct EvenNonces;

const EVEN: u8 = 2;

impl Ciphersuite for EvenNonces {
    type Curve = Secp256k1;

    fn hash_to_scalar(label: &[u8], input: &[&[u8]]) -> Scalar {
        Secp256k1Sha256::hash_to_scalar(label, input)
    }

    fn hash(label: &[u8], input: &[&[u8]]) -> Vec<u8> {
        Secp256k1Sha256::hash(label, input)
    }

    fn challenge(commitment: &ProjectivePoint, key: &ProjectivePoint, message: &[u8]) -> Scalar {
        let hash = Hash::new("toy").point::<Secp256k1>(commitment).point::<Secp256k1>(key);
        hash.bytes(message).to_scalar::<Secp256k1>()
    }

    fn is_representable(point: &ProjectivePoint) -> bool {
        Secp256k1::encode_point(point)[0] == EVEN
    }

    fn encode_signature(commitment: &ProjectivePoint, response: &Scalar) -> Vec<u8> {
        [&Secp256k1::encode_point(commitment)[1..], &Secp256k1::encode_scalar(response)].concat()
    }

    fn decode_signature(signature: &[u8]) -> Result<(ProjectivePoint, Scalar)> {
        ensure(signature.len() == 64, "the signature has the wrong length")?;
        let (x, response) = signature.split_at(32);
        Ok((
            Secp256k1::decode_nonzero(&[&[EVEN], x].concat())?,
            Secp256k1::decode_scalar(response)?,
        ))
    }
}

fn nonces<F: Ciphersuite>(member: usize, randomness: Option<[Secret; 2]>) -> Nonces {
    let share = Secret::from_scalar::<F::Curve>(&share::<F::Curve>(member));
    Nonces::new::<F>(&share, randomness).unwrap()
}

/// Members 1 and 3 sign. Each share must verify for its own signer only.
fn sign<F: Ciphersuite>(message: &[u8]) -> Vec<u8> {
    let key = shared_key::<F::Curve>();
    let [first, third] = [1, 3].map(|j| nonces::<F>(j, Some([secret(1), secret(2)])));
    let commitments = [(1, &first.commitment[..]), (3, &third.commitment[..])];
    let session = FrostSession::<F>::new(&key, message, &commitments).unwrap();
    let responses = [(1, &first), (3, &third)].map(|(j, nonces)| {
        let response = session.sign(j, &share::<F::Curve>(j), nonces.take().unwrap()).unwrap();
        assert_eq!(session.verify_share(&key, (j, &response)), Ok(()));
        assert!(session.verify_share(&key, (4 - j, &response)).is_err());
        response
    });
    session.aggregate(&[&responses[0], &responses[1]]).unwrap()
}

/// Over so many messages, the group commitment has both parities.
fn signatures_verify_for_their_message_only<F: Ciphersuite>(size: usize) {
    let key = public::<F::Curve>(0);
    for message in 0..16 {
        let signature = sign::<F>(&[message]);
        assert_eq!(signature.len(), size);
        assert_eq!(verify::<F>(&key, &[message], &signature), Ok(()));
        assert!(verify::<F>(&key, &[message + 1], &signature).is_err());
    }
}

#[test]
fn every_suite_signs() {
    signatures_verify_for_their_message_only::<Ristretto255Sha512>(64);
    signatures_verify_for_their_message_only::<Ed25519Sha512>(64);
    signatures_verify_for_their_message_only::<Secp256k1Sha256>(65);
    signatures_verify_for_their_message_only::<EvenNonces>(64);
}

/// The two suites have the same binding factors, so the RFC's R is the toy's before any negation.
#[test]
fn a_suite_can_have_its_nonces_negated() {
    let mut parities = Vec::new();
    for message in 0..16 {
        let plain = sign::<Secp256k1Sha256>(&[message]);
        assert_eq!(sign::<EvenNonces>(&[message])[..32], plain[1..33]);
        parities.push(plain[0]);
    }
    assert!(parities.contains(&EVEN) && parities.contains(&(EVEN + 1)));
}

#[test]
fn nonces_are_fresh_and_can_be_taken_once() {
    let [one, other] = [(); 2].map(|()| nonces::<Ed25519Sha512>(1, None));
    assert_ne!(one.commitment, other.commitment);
    assert!(one.take().is_ok());
    assert_eq!(one.take().err(), Some(Invalid("the nonces have been used")));
}

#[test]
fn every_step_on_secp256k1_matches_rfc_9591() {
    type F = Secp256k1Sha256;
    let Some(vector) = shared_vector("frost/frost-secp256k1-sha256.json") else { return };
    let to_secret = |text: &Value| Secret::from_bytes(&unhex(text)).unwrap();
    let inputs = &vector["inputs"];
    let message = unhex(&inputs["message"]);
    let shares = inputs["participant_shares"].as_array().unwrap();
    let shares: Vec<_> =
        shares.iter().map(|share| to_secret(&share["participant_share"])).collect();
    let mut points = vec![unhex(&inputs["group_public_key"])];
    for share in &shares {
        points.push(Secp256k1::encode_point(&share.public_share::<Secp256k1>().unwrap()));
    }
    let points: Vec<_> = points.iter().map(Vec::as_slice).collect();
    let key = SharedKey::new(2, Domain::Integers, &points).unwrap();

    let mut signers = Vec::new();
    for output in vector["round_one_outputs"]["outputs"].as_array().unwrap() {
        let member = output["identifier"].as_u64().unwrap() as usize;
        let both =
            |field| ["hiding", "binding"].map(|kind| &output[format!("{kind}_nonce_{field}")]);
        let randomness = both("randomness").map(to_secret);
        let nonces = Nonces::new::<F>(&shares[member - 1], Some(randomness)).unwrap();
        assert_eq!(nonces.commitment, both("commitment").map(unhex).concat());
        signers.push((member, nonces));
    }

    let commitments: Vec<_> = signers.iter().map(|(j, own)| (*j, &own.commitment[..])).collect();
    let session = FrostSession::<F>::new(&key, &message, &commitments).unwrap();
    let outputs = vector["round_two_outputs"]["outputs"].as_array().unwrap();
    let expected: Vec<_> = outputs.iter().map(|output| unhex(&output["sig_share"])).collect();
    for ((member, nonces), expected) in signers.iter().zip(&expected) {
        let share = shares[member - 1].to_scalar::<Secp256k1>().unwrap();
        assert_eq!(session.sign(*member, &share, nonces.take().unwrap()).unwrap(), expected[..]);
        assert_eq!(session.verify_share(&key, (*member, expected)), Ok(()));
    }
    let signature = session.aggregate(&[&expected[0], &expected[1]]).unwrap();
    assert_eq!(signature, unhex(&vector["final_output"]["sig"]));
    assert_eq!(verify::<F>(points[0], &message, &signature), Ok(()));
}
