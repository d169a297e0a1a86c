//! A whole ceremony, untimed, which gives the timed member its inputs and a key to agree with.
//!
//! Every member deals, but only one, the witness, checks the dealings. The rest sign what it
//! signed, which spares n^2 multi-exponentiations. The dealers verify those signatures as usual.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use commonware_codec::{DecodeExt, Encode};
use commonware_cryptography::Signer;
use commonware_cryptography::bls12381::dkg::feldman_desmedt::{
    Dealer, Info, Logs, Output, Player, PlayerAck, Reveal,
};
use commonware_cryptography::bls12381::primitives::group::Share;
use commonware_cryptography::bls12381::primitives::sharing::Mode;
use commonware_cryptography::ed25519::{PrivateKey, PublicKey, Signature};
use commonware_math::algebra::Random;
use commonware_parallel::Sequential;
use commonware_utils::Faults;
use commonware_utils::ordered::Set;
use rand::rngs::StdRng;
use rand::{CryptoRng, SeedableRng};

use crate::{Result, Threshold, Variant};

/// All that one member sends to the timed member, encoded.
pub struct Mail {
    pub sender: PublicKey,
    pub commitment: Vec<u8>,
    pub share: Vec<u8>,
    pub ack: Vec<u8>,
    pub log: Vec<u8>,
}

pub struct Ceremony {
    pub n: NonZeroU32,
    pub info: Info<Variant, PublicKey>,
    /// The timed member.
    pub me: PrivateKey,
    /// From every other member.
    pub inbox: Vec<Mail>,
    output: Output<Variant, PublicKey>,
}

/// A dealer deals the same each time, so the others' signatures fit every try of the timed member.
pub fn dealing_rng(dealer: &PublicKey) -> Result<StdRng> {
    Ok(StdRng::from_seed(dealer.as_ref().try_into()?))
}

impl Ceremony {
    pub fn run(n: u32) -> Result<Self> {
        let mut keys: Vec<_> = (0..n).map(|_| PrivateKey::random(rand::rng())).collect();
        keys.sort_by_key(PrivateKey::public_key);
        let members = Set::from_iter_dedup(keys.iter().map(PrivateKey::public_key));
        let info = Info::new::<Threshold>(
            b"adkg bench",
            0,
            None,
            Mode::NonZeroCounter,
            Reveal::V1,
            members.clone(),
            members,
        )?;
        let my_place = keys.len() / 2;
        let witness_key = Recording::new(keys[0].clone());
        let mut witness = Player::new(info.clone(), witness_key.clone())?;
        let mut logs = Logs::<_, _, Threshold>::new(info.clone());
        let mut inbox = Vec::new();
        let mut acks_to_me = Vec::new();

        for (place, key) in keys.iter().enumerate() {
            let sender = key.public_key();
            let (mut dealer, commitment, shares) =
                Dealer::start::<Threshold>(dealing_rng(&sender)?, info.clone(), key.clone(), None)?;
            witness.dealer_message::<Threshold>(
                sender.clone(),
                commitment.clone(),
                shares[0].1.clone(),
            )?;
            let acks: Vec<_> = keys.iter().map(|key| witness_key.sign_the_same(key)).collect();
            for (player, ack) in keys.iter().zip(&acks) {
                dealer.receive_player_ack(player.public_key(), PlayerAck::decode(ack.clone())?)?;
            }
            let log = dealer.finalize::<Threshold>();
            inbox.push(Mail {
                sender: sender.clone(),
                commitment: commitment.encode().to_vec(),
                share: shares[my_place].1.encode().to_vec(),
                ack: Vec::new(),
                log: log.encode().to_vec(),
            });
            logs.record(sender, log.check(&info).ok_or("a log's signature is wrong")?.1);
            if place == my_place {
                acks_to_me = acks;
            }
        }
        for (mail, ack) in inbox.iter_mut().zip(acks_to_me) {
            mail.ack = ack;
        }
        inbox.remove(my_place);

        let (output, share) = witness.finalize(&mut rand::rng(), logs, &Sequential)?;
        let me = keys.swap_remove(my_place);
        let ceremony = Self { n: n.try_into()?, info, me, inbox, output };
        ceremony.verify(&ceremony.output, &share)?;
        Ok(ceremony)
    }

    /// The output is the witness's, has our threshold, and commits to the share.
    pub fn verify(&self, output: &Output<Variant, PublicKey>, share: &Share) -> Result<()> {
        if *output != self.output {
            return Err("two members have different keys".into());
        }
        if output.public().required() != Threshold::quorum(self.n.get()) {
            return Err("the key has another threshold".into());
        }
        if output.public().partial_public(share.index)? != share.public::<Variant>() {
            return Err("a share does not fit the key".into());
        }
        Ok(())
    }
}

#[derive(Default)]
struct Statement {
    namespace: Vec<u8>,
    message: Vec<u8>,
}

/// A signer that remembers what it last signed.
#[derive(Clone)]
struct Recording {
    key: PrivateKey,
    last: Arc<Mutex<Statement>>,
}

impl Recording {
    fn new(key: PrivateKey) -> Self {
        Self { key, last: Arc::default() }
    }

    fn sign_the_same(&self, other: &PrivateKey) -> Vec<u8> {
        let last = self.last.lock().expect("there is one thread");
        other.sign(&last.namespace, &last.message).encode().to_vec()
    }
}

impl Random for Recording {
    fn random(rng: impl CryptoRng) -> Self {
        Self::new(PrivateKey::random(rng))
    }
}

impl Signer for Recording {
    type Signature = Signature;
    type PublicKey = PublicKey;

    fn public_key(&self) -> PublicKey {
        self.key.public_key()
    }

    fn sign(&self, namespace: &[u8], message: &[u8]) -> Signature {
        *self.last.lock().expect("there is one thread") =
            Statement { namespace: namespace.to_vec(), message: message.to_vec() };
        self.key.sign(namespace, message)
    }
}
