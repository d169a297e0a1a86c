//! The FROST ciphersuite whose signatures are those of BIP 340, as in the frost-secp256k1-tr crate.
//!
//! A signature and a key are known by their x-coordinates, and stand for the points with even y.

use hash2curve::{ExpandMsgXmd, hash_to_scalar};
use k256::elliptic_curve::consts::U48;
use k256::elliptic_curve::ops::Reduce;
use k256::elliptic_curve::point::AffineCoordinates;
use k256::{ProjectivePoint, Scalar};
use sha2::{Digest, Sha256};

use super::frost::Ciphersuite;
use crate::curve::{Curve, SCALAR_SIZE, Secp256k1};
use crate::{Result, ensure};

/// FROST(secp256k1, SHA-256), for Taproot.
pub struct Secp256k1Taproot;

const CONTEXT: &[u8] = b"FROST-secp256k1-SHA256-TR-v1";
const EVEN_Y: &[u8] = &[2];

impl Ciphersuite for Secp256k1Taproot {
    type Curve = Secp256k1;

    fn hash_to_scalar(label: &[u8], input: &[&[u8]]) -> Scalar {
        hash_to_scalar::<k256::Secp256k1, ExpandMsgXmd<Sha256>, U48>(input, &[CONTEXT, label])
            .expect("the tag is not empty")
    }

    fn hash(label: &[u8], input: &[&[u8]]) -> Vec<u8> {
        let parts = [CONTEXT, label].into_iter().chain(input.iter().copied());
        parts.fold(Sha256::new(), Sha256::chain_update).finalize().to_vec()
    }

    fn challenge(commitment: &ProjectivePoint, key: &ProjectivePoint, message: &[u8]) -> Scalar {
        let tag = Sha256::digest(b"BIP0340/challenge");
        let parts = [&tag[..], &tag, &commitment.to_affine().x(), &key.to_affine().x(), message];
        Scalar::reduce(&parts.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize())
    }

    fn is_representable(point: &ProjectivePoint) -> bool {
        (!point.to_affine().y_is_odd()).into()
    }

    fn encode_signature(commitment: &ProjectivePoint, response: &Scalar) -> Vec<u8> {
        [&commitment.to_affine().x()[..], &Secp256k1::encode_scalar(response)].concat()
    }

    fn decode_signature(signature: &[u8]) -> Result<(ProjectivePoint, Scalar)> {
        ensure(signature.len() == 2 * SCALAR_SIZE, "the signature has the wrong length")?;
        let (x, response) = signature.split_at(SCALAR_SIZE);
        Ok((Secp256k1::decode_nonzero(&[EVEN_Y, x].concat())?, Secp256k1::decode_scalar(response)?))
    }
}
