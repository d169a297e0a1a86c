//! The secrets that belong to no curve of a key: identities, passphrases and storage keys.

use adkg_native::Result;
use adkg_native::keygen::share_set::ShareSet;
use adkg_native::primitives::vault::CHUNK_NONCE_SIZE;
use adkg_native::primitives::{identity, vault};

use crate::marks::{assert_secret, publish, secret};

pub fn run() -> Result<()> {
    let seed = secret("identity", 0);
    let signature = publish(identity::sign(&seed, b"a card"));
    identity::verify(&publish(identity::public_key(&seed)), b"a card", &signature)?;
    assert_secret(&identity::link_secret(&seed)[..]);

    let memory_kib = 64;
    let key = vault::stretch(secret("passphrase", 0).expose(), b"a salt of 16 ...", memory_kib, 3)?;
    let sealed = publish(vault::seal(&key, b"identity", &seed)?);
    assert_secret(vault::unseal(&key, b"identity", &sealed)?.expose());
    assert!(vault::unseal(&secret("wrong key", 0), b"identity", &sealed).is_err());

    let set = ShareSet(vec![secret("share", 1), secret("share", 2)]);
    assert_secret(ShareSet::unseal(&key, &publish(set.seal(&key)?))?.seed().expose());

    // A long chunk goes through the ciphers' code for several blocks at once.
    let nonce = [0xff; CHUNK_NONCE_SIZE];
    let chunk = publish(vault::encrypt(&key, nonce, &seed.expose().repeat(33))?);
    assert_secret(&vault::decrypt(&key, nonce, &chunk)?);
    Ok(())
}
