//! `frost-signer CURVE MESSAGE PUBLIC_PACKAGE KEY_PACKAGE...` prints a verified signature in hex.
//!
//! It shares no code with adkg: the frost crates read the files, sign and verify.

mod taproot;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::read_to_string;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

macro_rules! sign {
    ($frost:ident, $message:expr, $public:expr, $secrets:expr) => {{
        use $frost::keys::{KeyPackage, PublicKeyPackage};
        use $frost::{SigningPackage, aggregate, round1, round2};

        let public: PublicKeyPackage = serde_json::from_str(&read_to_string($public)?)?;
        let (mut signers, mut commitments) = (Vec::new(), BTreeMap::new());
        for path in $secrets {
            let key: KeyPackage = serde_json::from_str(&read_to_string(path)?)?;
            let (nonces, commitment) = round1::commit(key.signing_share(), &mut rand_core::OsRng);
            // `aggregate` looks at the public shares only after a failure.
            let derived = (*key.signing_share()).into();
            let listed = public.verifying_shares().get(key.identifier());
            if listed != Some(&derived) || *key.verifying_share() != derived {
                return Err("a share does not match its public share".into());
            }
            commitments.insert(*key.identifier(), commitment);
            signers.push((key, nonces));
        }
        let package = SigningPackage::new(commitments, $message.as_bytes());
        let mut shares = BTreeMap::new();
        for (key, nonces) in &signers {
            shares.insert(*key.identifier(), round2::sign(&package, nonces, key)?);
        }
        let signature = aggregate(&package, &shares, &public)?;
        public.verifying_key().verify($message.as_bytes(), &signature)?;
        signature.serialize()?
    }};
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [mode, rest @ ..] = &arguments[..]
        && mode == "taproot"
    {
        return taproot::join(rest);
    }
    let [curve, message, public, secrets @ ..] = &arguments[..] else {
        return Err("usage: frost-signer CURVE MESSAGE PUBLIC_PACKAGE KEY_PACKAGE...".into());
    };
    let signature = match curve.as_str() {
        "ristretto255" => sign!(frost_ristretto255, message, public, secrets),
        "ed25519" => sign!(frost_ed25519, message, public, secrets),
        "secp256k1" => sign!(frost_secp256k1, message, public, secrets),
        _ => return Err("there is no such curve".into()),
    };
    signature.iter().for_each(|byte| print!("{byte:02x}"));
    println!();
    Ok(())
}
