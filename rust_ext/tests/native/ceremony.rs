//! Every member's side of an honest ceremony, computed without a network. The fuzzers share it.

use adkg_native::Result;
use adkg_native::curve::{Curve, Twin};
use adkg_native::domain::Domain;
use adkg_native::hash::Hash;
use adkg_native::identity;
use adkg_native::keygen::coin::CoinKey;
use adkg_native::keygen::dealing::Dealing;
use adkg_native::keygen::handover::ENDORSEMENT_SIZE;
use adkg_native::keygen::transcript::Transcript;
use adkg_native::keygen::{Holders, Parameters, Party, Purpose, Received, Scalars, encryption_key};
use adkg_native::noise::{Handshake, Stream};
use adkg_native::poly::evaluate;
use adkg_native::secret::Secret;

/// Messages with their senders.
pub type Inbox = Vec<(usize, Vec<u8>)>;

pub fn received(inbox: &[(usize, Vec<u8>)]) -> Vec<Received<'_>> {
    inbox.iter().map(|(sender, bytes)| (*sender, &bytes[..])).collect()
}

pub fn secret(number: usize) -> Secret {
    Hash::new("test secret").number(number).to_secret()
}

pub fn party(parameters: Parameters, me: usize) -> Party {
    let keys: Vec<_> = (1..=parameters.n).map(|j| encryption_key(&secret(j))).collect();
    let keys: Vec<_> = keys.iter().map(Vec::as_slice).collect();
    Party::new(parameters, me, secret(me), &keys).unwrap()
}

/// The old secret for 0, and otherwise that holder's share of it.
pub fn held<C: Curve>(old: Holders, holder: usize) -> C::Scalar {
    let coefficients = Hash::new("test key").to_scalars::<C>(old.k);
    let at = |i: usize| evaluate(&coefficients, old.domain.points(old.n)[i]);
    holder.checked_sub(1).map_or(coefficients[0], at)
}

pub struct Ceremony<C: Curve> {
    pub parameters: Parameters,
    /// The agreed set. It leaves out member 2, so that positions and indices differ. Of any old
    /// holders it has the last k.
    pub dealers: Vec<usize>,
    pub parties: Vec<Party>,
    dealings: Vec<Dealing<C>>,
    /// By dealer, then member.
    shares: Vec<Vec<Scalars<C>>>,
}

impl<C: Curve> Ceremony<C> {
    pub fn new(n: usize, t: usize, k: usize) -> Self {
        Self::in_domain(Domain::Integers, n, t, k)
    }

    pub fn in_domain(domain: Domain, n: usize, t: usize, k: usize) -> Self {
        Self::with(Purpose::Key, domain, n, t, k)
    }

    pub fn with(purpose: Purpose, domain: Domain, n: usize, t: usize, k: usize) -> Self {
        let parameters = Parameters::with(purpose, [7; 32], n, t, k).unwrap();
        let parameters = Parameters { domain, ..parameters };
        let parties: Vec<_> = (1..=n).map(|me| party(parameters, me)).collect();
        let mut payloads: Vec<_> = parties.iter().map(Party::deal::<C>).collect();
        let mut dealers: Vec<_> = (1..=n).filter(|dealer| *dealer != 2).collect();
        if let Purpose::Reshare(old) = purpose {
            payloads.extend((1..=old.n).map(|i| {
                let holder = party(parameters, n + i);
                holder.hand_over::<C>(&held::<C>(old, i), &[9; ENDORSEMENT_SIZE]).unwrap()
            }));
            dealers.extend(n + old.n - old.k + 1..=n + old.n);
        }
        let (mut dealings, mut shares) = (Vec::new(), Vec::new());
        for (dealer, payload) in (1..).zip(payloads) {
            let receive = |party: &Party| {
                party.receive_dealing::<C>(dealer, Box::new(payload.clone())).unwrap()
            };
            dealings.push(receive(&parties[0]).0);
            shares.push(parties.iter().map(|party| receive(party).1.unwrap()).collect());
        }
        Self { parameters, dealers, parties, dealings, shares }
    }

    pub fn party(&self, member: usize) -> &Party {
        &self.parties[member - 1]
    }

    pub fn dealing(&self, dealer: usize) -> &Dealing<C> {
        &self.dealings[dealer - 1]
    }

    pub fn share(&self, dealer: usize, member: usize) -> &[C::Scalar] {
        &self.shares[dealer - 1][member - 1]
    }

    pub fn receive(
        &self,
        member: usize,
        dealer: usize,
        payload: &[u8],
    ) -> Result<(Dealing<C>, Option<Scalars<C>>)> {
        self.party(member).receive_dealing(dealer, Box::new(payload.to_vec()))
    }

    /// A dealing by member 1 in which the last member's share, and no other, is wrong.
    pub fn cheating_dealing(&self) -> Dealing<C> {
        let mut payload = self.dealing(1).payload().to_vec();
        let middle_of_last_scalar = payload.len() - 16;
        payload[middle_of_last_scalar] ^= 1;
        self.receive(1, 1, &payload).unwrap().0
    }

    /// What every other member sends to help `victim` with a dealing.
    pub fn helps(&self, dealer: usize, victim: usize) -> Inbox {
        let help = |j| self.party(j).help(self.dealing(dealer), self.share(dealer, j), victim);
        (1..=self.parameters.n).filter(|j| *j != victim).map(|j| (j, help(j).unwrap())).collect()
    }

    pub fn coin_key(&self, agreement: usize, member: usize) -> CoinKey<C> {
        let dealers = self.dealers[..=self.parameters.t].iter();
        let sharings: Vec<_> =
            dealers.map(|d| (self.dealing(*d), self.share(*d, member))).collect();
        CoinKey::new(agreement, &sharings).unwrap()
    }

    pub fn coin_shares(&self, agreement: usize, round: usize) -> Inbox {
        let share = |j| self.party(j).coin_share(&self.coin_key(agreement, j), round);
        (1..=self.parameters.n).map(|j| (j, share(j))).collect()
    }

    pub fn vectors(&self) -> Vec<u8> {
        self.dealers.iter().flat_map(|d| self.dealing(*d).key_commitments()).copied().collect()
    }

    pub fn transcript(&self) -> Transcript<C> {
        Transcript::new(self.parameters, self.dealers.clone(), self.vectors()).unwrap()
    }

    pub fn randex_to(&self, member: usize) -> Inbox {
        let transcript = self.transcript();
        let message = |j| {
            let shares: Vec<_> = self.dealers.iter().map(|d| self.share(*d, j)).collect();
            self.party(j).randex(&transcript, &shares).unwrap().swap_remove(member - 1)
        };
        (1..=self.parameters.n).map(|j| (j, message(j))).collect()
    }

    pub fn evaluation(&self, member: usize) -> Scalars<C> {
        let inbox = self.randex_to(member);
        self.party(member).interpolate_randex::<C>(&received(&inbox[..=self.parameters.t])).unwrap()
    }

    pub fn key_messages(&self) -> Inbox {
        self.key_messages_in::<C>()
    }

    /// For a key that is to lie in the group `K`.
    pub fn key_messages_in<K: Twin<C>>(&self) -> Inbox {
        let message = |j| self.party(j).key_message::<C, K>(&self.dealers, &self.evaluation(j));
        (1..=self.parameters.n).map(|j| (j, message(j).unwrap())).collect()
    }
}

pub fn identity_key(member: usize) -> [u8; 32] {
    identity::public_key(&secret(member))
}

/// Member 1, who dials, and member 2, who listens, once `messages` of the three have been read.
pub fn handshakes(messages: usize) -> [Handshake; 2] {
    let mut ends = [
        Handshake::new(&secret(1), Some(&identity_key(2)), b"prologue").unwrap(),
        Handshake::new(&secret(2), None, b"prologue").unwrap(),
    ];
    for i in 0..messages {
        let message = ends[i % 2].write(b"greeting").unwrap();
        assert_eq!(ends[1 - i % 2].read(&message).unwrap(), b"greeting");
    }
    ends
}

pub fn link(max_frame: usize) -> [Stream; 2] {
    let [dialler, listener] = handshakes(3);
    [
        dialler.finish(&identity_key(2), max_frame).unwrap(),
        listener.finish(&identity_key(1), max_frame).unwrap(),
    ]
}
