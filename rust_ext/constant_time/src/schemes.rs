//! Signing, tossing and decrypting with the shares that a ceremony has made.

use adkg_native::Result;
use adkg_native::curve::Curve;
use adkg_native::schemes::bls::{self, Bls};
use adkg_native::schemes::decryption::{Encryptor, open_capsule};
use adkg_native::schemes::frost::{self, Ciphersuite, FrostSession, Nonces};
use adkg_native::schemes::shared_key::Tweak;
use adkg_native::schemes::threshold_base::ThresholdBase;

use crate::ceremony::{HONEST, Inbox, Key, received};
use crate::marks::{assert_secret, publish, secret};

const MESSAGE: &[u8] = b"a message";

pub fn bls<B: Bls>(key: &Key<B>) -> Result<()> {
    let partials = from_each(key, |_, share| Ok(bls::sign::<B>(share, MESSAGE)))?;
    bls::combine(&key.shared()?, MESSAGE, &received(&partials)).map(drop)
}

pub fn frost<F: Ciphersuite>(key: &Key<F::Curve>, tweak: Option<Tweak<F::Curve>>) -> Result<()> {
    let mut shared = key.shared()?;
    if let Some(tweak) = tweak {
        shared = shared.tweaked(tweak)?;
    }
    let mut nonces = Vec::new();
    let mut commitments = Inbox::new();
    for (member, held) in HONEST.into_iter().zip(&key.shares) {
        let randomness = [secret("hiding", member), secret("binding", member)];
        let own = Nonces::new::<F>(held.share(1)?, Some(randomness))?;
        commitments.push((member, publish(&own.commitment)));
        nonces.push(own);
    }
    let session = FrostSession::<F>::new(&shared, MESSAGE, &received(&commitments))?;
    let responses = from_each(key, |position, share| {
        let share = shared.tweaked_share(share);
        Ok(session.sign(HONEST[position], &share, nonces[position].take()?)?.to_vec())
    })?;
    let responses: Vec<_> = responses.iter().map(|(_, response)| &response[..]).collect();
    let public_key = F::Curve::encode_point(&shared.public_key);
    frost::verify::<F>(&public_key, MESSAGE, &session.aggregate(&responses)?)
}

/// FROST under a tweak that negates the shares, and under one that does not.
pub fn taproot<F: Ciphersuite>(key: &Key<F::Curve>) -> Result<()> {
    let shared = key.shared()?;
    let is_usable = |tweak: &Tweak<F::Curve>| {
        shared.tweaked(*tweak).is_ok_and(|tweaked| F::is_representable(&tweaked.public_key))
    };
    for negates in [false, true] {
        let mut tweaks = (1u64..).map(|offset| Tweak { negates, offset: offset.into() });
        frost::<F>(key, tweaks.find(is_usable))?;
    }
    Ok(())
}

pub fn toss_and_decrypt<K: Curve>(key: &Key<K>) -> Result<()> {
    let shared = key.shared()?;
    let raise = |base: ThresholdBase<K>| {
        let contributions = from_each(key, |position, share| {
            base.contribute(HONEST[position], share, Some(&secret("proof", position)))
        })?;
        base.combine(&shared, &received(&contributions))
    };
    raise(ThresholdBase::of_coin(&shared.public_key, MESSAGE))?;

    // It draws its own randomness, which therefore has no mark.
    let encryptor = Encryptor::<K>::new(shared.public_key)?;
    let body_key = raise(open_capsule(&shared.public_key, MESSAGE, &encryptor.capsule(MESSAGE))?)?;
    assert_eq!(body_key.expose(), encryptor.body_key().expose());

    // So a marked point takes the key's place, to mark the point that the body key is hashed from.
    let marked = key.shares[0].share(1)?.public_share::<K>()?;
    assert_secret(Encryptor::<K>::new(marked)?.body_key().expose());
    Ok(())
}

/// What each honest member sends, given its position among them and its share.
fn from_each<K: Curve>(
    key: &Key<K>,
    message: impl Fn(usize, &K::Scalar) -> Result<Vec<u8>>,
) -> Result<Inbox> {
    let mut inbox = Inbox::new();
    for (position, held) in key.shares.iter().enumerate() {
        let share = held.share(1)?.to_scalar::<K>()?;
        inbox.push((HONEST[position], publish(message(position, &share)?)));
    }
    Ok(inbox)
}
