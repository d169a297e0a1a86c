//! Whole ceremonies of four members. Three are honest, and the other sends only wrong messages.

use adkg_native::Result;
use adkg_native::algebra::domain::Domain;
use adkg_native::curve::{Curve, Scalars, Twin};
use adkg_native::keygen::dealing::{Dealing, Payload};
use adkg_native::keygen::derivation::Derivation;
use adkg_native::keygen::keys::key_shares;
use adkg_native::keygen::parameters::{Holders, Parameters, Purpose};
use adkg_native::keygen::party::{Party, encryption_key};
use adkg_native::keygen::refresh::refreshed;
use adkg_native::keygen::share_set::ShareSet;
use adkg_native::primitives::identity::SIGNATURE_SIZE;
use adkg_native::primitives::secret::Secret;
use adkg_native::schemes::shared_key::SharedKey;
use adkg_native::wire::received::Received;

use crate::marks::{assert_secret, publish, secret};

pub const N: usize = 4;
pub const T: usize = 1;
pub const THRESHOLD: usize = 3;
/// Member 1 takes its pads as its shares, and the other two decrypt theirs.
pub const HONEST: [usize; THRESHOLD] = [1, 3, 4];
pub const FAULTY: usize = 2;

/// A key, or a key set, with the honest members' shares.
pub struct Key<K: Curve> {
    pub shares: Vec<ShareSet>,
    domain: Domain,
    /// The public key and the public shares, of each key in turn.
    points: Vec<K::Point>,
}

impl<K: Curve> Key<K> {
    /// The public side of the first key.
    pub fn shared(&self) -> Result<SharedKey<K>> {
        SharedKey::new(THRESHOLD, self.domain, &slices(&self.encoded()[..=N]))
    }

    fn count(&self) -> usize {
        self.points.len() / (N + 1)
    }

    fn encoded(&self) -> Vec<Vec<u8>> {
        self.points.iter().map(K::encode_point).collect()
    }

    /// A member's public share of each key.
    fn public_shares(&self, member: usize) -> Vec<u8> {
        K::encode_points(self.points[member..].iter().step_by(N + 1))
    }
}

/// Messages with their senders.
pub type Inbox = Vec<(usize, Vec<u8>)>;

pub fn received(inbox: &[(usize, Vec<u8>)]) -> Vec<Received<'_>> {
    inbox.iter().map(|(sender, bytes)| (*sender, &bytes[..])).collect()
}

/// The honest members' messages, and then the first of them again from the faulty member.
pub fn with_replay(mut inbox: Inbox) -> Inbox {
    inbox.push((FAULTY, inbox[0].1.clone()));
    inbox
}

pub struct Committee {
    parameters: Parameters,
    encryption_keys: Vec<Vec<u8>>,
    pub honest: Vec<Party>,
}

impl Committee {
    pub fn new(purpose: Purpose, domain: Domain, keys: usize) -> Result<Self> {
        let parameters =
            Parameters { sid: [7; 32], n: N, t: T, k: THRESHOLD, domain, purpose, keys };
        let seed = |member: usize| secret(&format!("seed for {purpose:?}"), member);
        let encryption_keys = (1..=N).map(|j| publish(encryption_key(&seed(j)))).collect();
        let mut committee = Self { parameters, encryption_keys, honest: Vec::new() };
        for member in HONEST {
            let mut party = committee.party(member, seed(member))?;
            party.add_salt(&secret("salt", member));
            assert_secret(party.randomness_for_caller("label").expose());
            committee.honest.push(party);
        }
        Ok(committee)
    }

    fn party(&self, me: usize, seed: Secret) -> Result<Party> {
        Party::new(self.parameters, me, seed, &slices(&self.encryption_keys))
    }

    pub fn deal<C: Curve>(&self) -> Inbox {
        self.honest.iter().map(|party| (party.me, publish(party.deal::<C>()))).collect()
    }
}

/// What one member makes of some good dealings.
pub struct Opened<C: Curve> {
    pub dealings: Vec<Dealing<C>>,
    pub shares: Vec<Scalars<C>>,
}

impl<C: Curve> Opened<C> {
    pub fn new(party: &Party, dealt: &[(usize, Vec<u8>)]) -> Result<Self> {
        let mut opened = Self { dealings: Vec::new(), shares: Vec::new() };
        for verdict in party.receive_dealings::<C>(payloads(dealt)) {
            let (dealing, share) = verdict?;
            let share = share.expect("the dealer is honest");
            assert_secret(&share);
            opened.dealings.push(dealing);
            opened.shares.push(share);
        }
        Ok(opened)
    }

    pub fn share_slices(&self) -> Vec<&[C::Scalar]> {
        self.shares.iter().map(|share| &share[..]).collect()
    }
}

pub fn payloads(dealt: &[(usize, Vec<u8>)]) -> Vec<(usize, Payload)> {
    dealt.iter().map(|(dealer, bytes)| (*dealer, Box::new(bytes.clone()) as Payload)).collect()
}

pub fn generate<C: Curve, K: Twin<C>>(domain: Domain, keys: usize) -> Result<Key<K>> {
    let committee = Committee::new(Purpose::Key, domain, keys)?;
    derive::<C, K>(&committee, &committee.deal::<C>(), None)
}

pub fn refresh<C: Curve, K: Twin<C>>(old: &Key<K>) -> Result<Key<K>> {
    let committee = Committee::new(Purpose::Refresh, old.domain, old.count())?;
    derive::<C, K>(&committee, &committee.deal::<C>(), Some(old))
}

pub fn reshare<C: Curve, K: Twin<C>>(old: &Key<K>) -> Result<Key<K>> {
    let holders = Holders { n: N, k: THRESHOLD, domain: old.domain };
    let committee = Committee::new(Purpose::Reshare(holders), old.domain, old.count())?;
    let mut dealt = committee.deal::<C>();
    for (member, held) in HONEST.into_iter().zip(&old.shares) {
        let holder = committee.party(N + member, held.seed())?;
        let encoded: Vec<_> = held.0.iter().map(|share| &share.expose()[..]).collect();
        let shares = C::decode_secret_scalars(&encoded)?;
        dealt.push((holder.me, publish(holder.hand_over::<C>(&shares, &[9; SIGNATURE_SIZE])?)));
    }
    let new = derive::<C, K>(&committee, &dealt, None)?;
    assert!(new.points[0] == old.points[0]);
    Ok(new)
}

/// From the agreed dealings to the key, by RANDEX and KEY.
fn derive<C: Curve, K: Twin<C>>(
    committee: &Committee,
    dealt: &[(usize, Vec<u8>)],
    refreshing: Option<&Key<K>>,
) -> Result<Key<K>> {
    let dealers: Vec<_> = dealt.iter().map(|(dealer, _)| *dealer).collect();
    let mut commitments = Vec::new();
    let mut derivations = Vec::new();
    let mut randex = vec![Inbox::new(); N];
    for party in &committee.honest {
        let opened = Opened::<C>::new(party, dealt)?;
        commitments = opened.dealings.iter().flat_map(Dealing::key_commitments).copied().collect();
        let derivation = Derivation::<C, K>::new(party, dealers.clone(), commitments.clone())?;
        let messages = party.randex(&derivation.transcript, &opened.share_slices())?;
        for (inbox, message) in randex.iter_mut().zip(messages) {
            inbox.push((party.me, publish(message)));
        }
        derivations.push(derivation);
    }

    let mut key_messages = Inbox::new();
    let mut shares = Vec::new();
    for (position, (party, derivation)) in committee.honest.iter().zip(&derivations).enumerate() {
        let evaluation = party.interpolate_randex::<C>(&received(&randex[party.me - 1][..=T]))?;
        derivation.verify_evaluation(&evaluation)?;
        let message = party.key_message::<C, K>(&dealers, &commitments, &evaluation)?;
        key_messages.push((party.me, publish(message)));
        let old = refreshing.map(|old| &old.shares[position].0[..]);
        shares.push(ShareSet(key_shares::<C>(&evaluation, old)?));
    }

    // The rest is the same at every member, so one does it.
    let party = &committee.honest[0];
    let derivation = &derivations[0];
    let randex = with_replay(randex.swap_remove(party.me - 1));
    assert_eq!(party.locate_randex_errors::<C>(&received(&randex[..THRESHOLD])), Some(vec![]));
    assert_eq!(party.locate_randex_errors::<C>(&received(&randex)), Some(vec![FAULTY]));
    assert_eq!(derivation.find_bad_randex(party, &received(&randex))?, [FAULTY]);
    assert_eq!(derivation.find_bad_keys(party, &received(&with_replay(key_messages))), [FAULTY]);

    let domain = committee.parameters.domain;
    let mut key = Key { shares, domain, points: derivation.public_shares()? };
    if let Some(old) = refreshing {
        let points = refreshed::<K>(N, &slices(&old.encoded()), &slices(&key.encoded()))?;
        key.points = K::decode_points(&points.concat())?;
    }
    let mut own = Vec::new();
    for share in &key.shares[0].0 {
        own.extend(publish(K::encode_point(&share.public_share::<K>()?)));
    }
    assert_eq!(own, key.public_shares(party.me));
    Ok(key)
}

fn slices(each: &[Vec<u8>]) -> Vec<&[u8]> {
    each.iter().map(Vec::as_slice).collect()
}
