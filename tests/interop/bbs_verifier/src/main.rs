//! `bbs-verifier COMMAND ARGUMENT...` takes hex arguments, and prints its answer on one line.
//!
//!     verify      PUBLIC_KEY SIGNATURE HEADER MESSAGE...   "valid" or "invalid"
//!     verify-plus PUBLIC_KEY SIGNATURE MESSAGE...          "valid" or "invalid"
//!     prove       PUBLIC_KEY SIGNATURE HEADER MESSAGE...   a proof that shows the first message
//!     check-proof PUBLIC_KEY PROOF HEADER FIRST_MESSAGE    "valid" or "invalid"
//!     sign        KEY_MATERIAL HEADER MESSAGE...           a public key and a signature
//!
//! It shares no code with adkg: zkryptium also derives the BBS+ generators and message scalars.

use std::error::Error;

use ark_bls12_381::{Bls12_381, Fr, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_serialize::CanonicalDeserialize;
use bbs_plus::prelude::{PublicKeyG2, SignatureG1, SignatureParamsG1};
use zkryptium::bbsplus::ciphersuites::Bls12381Sha256;
use zkryptium::bbsplus::generators::Generators;
use zkryptium::bbsplus::keys::BBSplusPublicKey;
use zkryptium::keys::pair::KeyPair;
use zkryptium::schemes::algorithms::BbsBls12381Sha256 as Ietf;
use zkryptium::schemes::generics::{PoKSignature, Signature};
use zkryptium::utils::message::bbsplus_message::BBSplusMessage;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PLUS_API: &[u8] = b"BBS+_BLS12381G1_XMD:SHA-256_SSWU_RO_H2G_HM2S_";
const NONCE: Option<&[u8]> = Some(b"the verifier's nonce");

fn read<T: CanonicalDeserialize>(bytes: &[u8]) -> Result<T> {
    Ok(T::deserialize_compressed(bytes).map_err(|error| error.to_string())?)
}

/// Arkworks has its scalars little-endian.
fn scalar(big_endian: &[u8]) -> Result<Fr> {
    read(&big_endian.iter().rev().copied().collect::<Vec<_>>())
}

fn is_valid_plus(key: &[u8], signature: &[u8; 112], messages: &[Vec<u8>]) -> Result<bool> {
    let generators = Generators::create::<Bls12381Sha256>(messages.len() + 1, Some(PLUS_API));
    let points = generators.values.iter().map(|point| read(&point.to_compressed()));
    let mut h: Vec<G1Affine> = points.collect::<Result<_>>()?;
    let (g1, g2, h_0) = (G1Affine::generator(), G2Affine::generator(), h.remove(0));
    let mapped = BBSplusMessage::messages_to_scalar::<Bls12381Sha256>(messages, PLUS_API)?;
    let scalars = mapped.iter().map(|m| scalar(&m.to_bytes_be())).collect::<Result<Vec<_>>>()?;
    let signature = SignatureG1::<Bls12_381> {
        A: read(&signature[..48])?,
        e: scalar(&signature[48..80])?,
        s: scalar(&signature[80..])?,
    };
    let parameters = SignatureParamsG1 { g1, g2, h_0, h };
    Ok(signature.verify(&scalars, PublicKeyG2(read(key)?), parameters).is_ok())
}

fn answer(command: &str, arguments: &[Vec<u8>]) -> Result<String> {
    let is_valid = match (command, arguments) {
        ("verify", [key, signature, header, messages @ ..]) => {
            let signature = Signature::<Ietf>::from_bytes(signature[..].try_into()?)?;
            let key = BBSplusPublicKey::from_bytes(key)?;
            signature.verify(&key, Some(messages), Some(header)).is_ok()
        }
        ("verify-plus", [key, signature, messages @ ..]) => {
            is_valid_plus(key, signature[..].try_into()?, messages)?
        }
        ("prove", [key, signature, header, messages @ ..]) => {
            let (key, header) = (BBSplusPublicKey::from_bytes(key)?, Some(&header[..]));
            let (all, shown) = (Some(messages), Some(&[0][..]));
            let proof = PoKSignature::<Ietf>::proof_gen(&key, signature, header, NONCE, all, shown);
            return Ok(hex::encode(proof?.to_bytes()));
        }
        ("check-proof", [key, proof, header, shown @ ..]) => {
            let key = BBSplusPublicKey::from_bytes(key)?;
            let proof = PoKSignature::<Ietf>::from_bytes(proof)?;
            proof.proof_verify(&key, Some(shown), Some(&[0]), Some(header), NONCE).is_ok()
        }
        ("sign", [material, header, messages @ ..]) => {
            let pair = KeyPair::<Ietf>::generate(material, None, None)?;
            let (secret, key) = (pair.private_key(), pair.public_key());
            let signature = Signature::<Ietf>::sign(Some(messages), secret, key, Some(header))?;
            return Ok([hex::encode(key.to_bytes()), hex::encode(signature.to_bytes())].join(" "));
        }
        _ => return Err("there is no such command, or an argument is missing".into()),
    };
    Ok(if is_valid { "valid" } else { "invalid" }.into())
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let command = arguments.next().ok_or("usage: bbs-verifier COMMAND ARGUMENT...")?;
    let decoded = arguments.map(|text| Ok(hex::decode(text)?)).collect::<Result<Vec<_>>>()?;
    println!("{}", answer(&command, &decoded)?);
    Ok(())
}
