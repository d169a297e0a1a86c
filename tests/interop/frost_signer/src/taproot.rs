//! `frost-signer taproot TWEAK MESSAGE PUBLIC_PACKAGE KEY_PACKAGE` is one signer among others.
//!
//! It prints its commitments, reads everyone's, prints its share, reads everyone's, and prints the
//! signature. Each is a line of JSON. TWEAK is `none`, or a Merkle root as text, which may be empty.

use std::collections::BTreeMap;
use std::fs::read_to_string;
use std::io::stdin;

use frost_secp256k1_tr::keys::{KeyPackage, PublicKeyPackage, Tweak};
use frost_secp256k1_tr::round1::{NonceCommitment, SigningCommitments};
use frost_secp256k1_tr::round2::SignatureShare;
use frost_secp256k1_tr::{Identifier, SigningPackage, aggregate, round1, round2};
use serde_json::json;

use crate::Result;

pub fn join(arguments: &[String]) -> Result<()> {
    let [tweak, message, public, secret] = arguments else {
        return Err("usage: frost-signer taproot TWEAK MESSAGE PUBLIC_PACKAGE KEY_PACKAGE".into());
    };
    let mut public: PublicKeyPackage = serde_json::from_str(&read_to_string(public)?)?;
    let mut key: KeyPackage = serde_json::from_str(&read_to_string(secret)?)?;
    if tweak != "none" {
        let root = Some(tweak.as_bytes()).filter(|root| !root.is_empty());
        public = public.tweak(root);
        key = key.tweak(root);
    }

    let (nonces, own) = round1::commit(key.signing_share(), &mut rand_core::OsRng);
    let points = [own.hiding().serialize()?, own.binding().serialize()?];
    println!("{}", json!(points.concat()));
    let mut commitments = BTreeMap::new();
    for (member, bytes) in by_member()? {
        let (hiding, binding) = bytes.split_at(bytes.len() / 2);
        let [hiding, binding] = [hiding, binding].map(NonceCommitment::deserialize);
        commitments.insert(member, SigningCommitments::new(hiding?, binding?));
    }
    let package = SigningPackage::new(commitments, message.as_bytes());
    println!("{}", json!(round2::sign(&package, &nonces, &key)?.serialize()));

    let mut shares = BTreeMap::new();
    for (member, bytes) in by_member()? {
        shares.insert(member, SignatureShare::deserialize(&bytes)?);
    }
    println!("{}", json!(aggregate(&package, &shares, &public)?.serialize()?));
    Ok(())
}

fn by_member() -> Result<Vec<(Identifier, Vec<u8>)>> {
    let line = stdin().lines().next().ok_or("a line is missing")??;
    let values: BTreeMap<u16, Vec<u8>> = serde_json::from_str(&line)?;
    values.into_iter().map(|(member, bytes)| Ok((member.try_into()?, bytes))).collect()
}
