//! Secrets at rest: Argon2id stretches the passphrase, and XChaCha20-Poly1305 seals under it.

use argon2::{Algorithm, Argon2, Block, Params, Version};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{ChaCha20Poly1305, KeyInit, XChaCha20Poly1305};
use zeroize::Zeroizing;

use super::secret::{SECRET_SIZE, Secret};
use crate::{Invalid, Result};

const ARGON2_LANES: u32 = 1;
const SEAL_NONCE_SIZE: usize = 24;
pub const TAG_SIZE: usize = 16;
pub const SEALED_SIZE: usize = SEAL_NONCE_SIZE + SECRET_SIZE + TAG_SIZE;
pub const CHUNK_NONCE_SIZE: usize = 12;

/// The storage key of a passphrase.
pub fn stretch(passphrase: &[u8], salt: &[u8], memory_kib: u32, passes: u32) -> Result<Secret> {
    let refused = Invalid("the Argon2id parameters are out of range");
    let params = Params::new(memory_kib, passes, ARGON2_LANES, Some(SECRET_SIZE));
    let params = params.or(Err(refused))?;
    let mut memory = Zeroizing::new(vec![Block::default(); params.block_count()]);
    let mut key = Zeroizing::new([0; SECRET_SIZE]);
    Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
        .hash_password_into_with_memory(passphrase, salt, &mut key[..], &mut memory[..])
        .or(Err(refused))?;
    Secret::from_bytes(&key[..])
}

/// A random nonce, then the ciphertext. `context` says what the secret is, and must match to open.
pub fn seal(key: &Secret, context: &[u8], secret: &Secret) -> Result<Vec<u8>> {
    let random = Secret::random()?;
    let nonce: &[u8; SEAL_NONCE_SIZE] = random.expose().first_chunk().expect("a secret is longer");
    let ciphertext = XChaCha20Poly1305::new(key.expose().into())
        .encrypt(nonce.into(), Payload { msg: secret.expose(), aad: context })
        .or(Err(Invalid("the context is too long")))?;
    Ok([&nonce[..], &ciphertext].concat())
}

pub fn unseal(key: &Secret, context: &[u8], sealed: &[u8]) -> Result<Secret> {
    let refused = Invalid("the key does not open this secret");
    let (nonce, ciphertext) = sealed.split_first_chunk::<SEAL_NONCE_SIZE>().ok_or(refused)?;
    let plain = XChaCha20Poly1305::new(key.expose().into())
        .decrypt(nonce.into(), Payload { msg: ciphertext, aad: context })
        .or(Err(refused))?;
    Secret::from_bytes(&Zeroizing::new(plain))
}

/// One chunk of a file, by ChaCha20-Poly1305. The key must serve one file, and a nonce one chunk.
pub fn encrypt(key: &Secret, nonce: [u8; CHUNK_NONCE_SIZE], plain: &[u8]) -> Result<Vec<u8>> {
    let sealed = ChaCha20Poly1305::new(key.expose().into()).encrypt(&nonce.into(), plain);
    sealed.or(Err(Invalid("the chunk is too long")))
}

pub fn decrypt(key: &Secret, nonce: [u8; CHUNK_NONCE_SIZE], sealed: &[u8]) -> Result<Vec<u8>> {
    let plain = ChaCha20Poly1305::new(key.expose().into()).decrypt(&nonce.into(), sealed);
    plain.or(Err(Invalid("a chunk does not decrypt")))
}
