//! The timed member's whole work, from bytes to bytes, with no network and no agreement on the logs.

use std::time::Duration;

use commonware_codec::{Decode, Encode};
use commonware_cryptography::Signer;
use commonware_cryptography::bls12381::dkg::feldman_desmedt::{
    Dealer, Logs, Player, SignedDealerLog,
};
use commonware_cryptography::ed25519::PublicKey;
use commonware_parallel::Sequential;
use cpu_time::ProcessTime;

use crate::others::{Ceremony, dealing_rng};
use crate::{Result, Threshold, Variant};

#[derive(Default)]
pub struct Cost {
    pub cpu: Duration,
    /// The part of `cpu` that went to decoding.
    pub decoding: Duration,
    /// A broadcast counts as one copy to each other member.
    pub bytes_sent: usize,
}

impl Cost {
    fn decode<T: Decode>(&mut self, bytes: &[u8], limits: &T::Cfg) -> Result<T> {
        let started = ProcessTime::now();
        let value = T::decode_cfg(bytes.to_vec(), limits)?;
        self.decoding += started.elapsed();
        Ok(value)
    }

    fn send(&mut self, message: &impl Encode, copies: usize) {
        self.bytes_sent += copies * message.encode().len();
    }
}

pub fn run(ceremony: &Ceremony) -> Result<Cost> {
    let Ceremony { n, info, me, inbox, .. } = ceremony;
    let my_key = me.public_key();
    let mut cost = Cost::default();
    let started = ProcessTime::now();

    let mut player = Player::new(info.clone(), me.clone())?;
    let (mut dealer, commitment, shares) =
        Dealer::start::<Threshold>(dealing_rng(&my_key)?, info.clone(), me.clone(), None)?;
    cost.send(&commitment, inbox.len());
    for (recipient, share) in shares {
        if recipient == my_key {
            let ack =
                player.dealer_message::<Threshold>(my_key.clone(), commitment.clone(), share)?;
            dealer.receive_player_ack(recipient, ack.ok_or("a dealing came twice")?)?;
        } else {
            cost.send(&share, 1);
        }
    }

    for mail in inbox {
        let commitment = cost.decode(&mail.commitment, n)?;
        let share = cost.decode(&mail.share, &())?;
        let ack = player.dealer_message::<Threshold>(mail.sender.clone(), commitment, share)?;
        cost.send(&ack.ok_or("a dealing came twice")?, 1);
        dealer.receive_player_ack(mail.sender.clone(), cost.decode(&mail.ack, &())?)?;
    }

    let mut signed_logs: Vec<SignedDealerLog<Variant, PublicKey>> =
        vec![dealer.finalize::<Threshold>()];
    cost.send(&signed_logs[0], inbox.len());
    for mail in inbox {
        signed_logs.push(cost.decode(&mail.log, n)?);
    }
    let mut logs = Logs::<_, _, Threshold>::new(info.clone());
    for signed in signed_logs {
        let (sender, log) = signed.check(info).ok_or("a log's signature is wrong")?;
        logs.record(sender, log);
    }
    let (output, share) = player.finalize(&mut rand::rng(), logs, &Sequential)?;

    cost.cpu = started.elapsed();
    ceremony.verify(&output, &share)?;
    Ok(cost)
}
