//! A member's shares of all the keys of a set (section M), and how they are stored.

use zeroize::Zeroizing;

use crate::primitives::hash::Hash;
use crate::primitives::secret::{SECRET_SIZE, Secret};
use crate::primitives::vault::{self, CHUNK_NONCE_SIZE, TAG_SIZE};
use crate::{Invalid, Result};

/// Each share is sealed alone, so that using one key does not read them all.
pub const SEALED_SHARE_SIZE: usize = SECRET_SIZE + TAG_SIZE;

/// Key b's share is at position b - 1.
#[derive(Clone)]
pub struct ShareSet(pub Vec<Secret>);

impl ShareSet {
    pub fn share(&self, number: usize) -> Result<&Secret> {
        self.0.get(number.wrapping_sub(1)).ok_or(Invalid("the set has no such key"))
    }

    /// The source of an old holder's randomness in a reshare. It takes every share to know it, so
    /// one share that has been exported opens nothing of the others.
    pub fn seed(&self) -> Secret {
        self.0.iter().fold(Hash::new("share-set"), Hash::secret).to_secret()
    }

    /// The sealed shares, one after another. `key` must serve for nothing else.
    pub fn seal(&self, key: &Secret) -> Result<Vec<u8>> {
        let mut sealed = Vec::with_capacity(self.0.len() * SEALED_SHARE_SIZE);
        for (number, share) in (1..).zip(&self.0) {
            sealed.extend(vault::encrypt(key, nonce_of(number), share.expose())?);
        }
        Ok(sealed)
    }

    pub fn unseal(key: &Secret, sealed: &[u8]) -> Result<Self> {
        let each = (1..).zip(sealed.chunks(SEALED_SHARE_SIZE));
        each.map(|(number, one)| unseal_share(key, number, one)).collect::<Result<_>>().map(Self)
    }
}

/// It opens only under its own number.
pub fn unseal_share(key: &Secret, number: usize, sealed: &[u8]) -> Result<Secret> {
    Secret::from_bytes(&Zeroizing::new(vault::decrypt(key, nonce_of(number), sealed)?))
}

fn nonce_of(number: usize) -> [u8; CHUNK_NONCE_SIZE] {
    *(number as u128).to_be_bytes().last_chunk().expect("the number is longer")
}
