//! What a ceremony among honest dealers of a small committee leaves out.

use adkg_native::Result;
use adkg_native::algebra::domain::Domain;
use adkg_native::algebra::wide::{Newton, WidePolynomial, power_sums};
use adkg_native::curve::{Curve, SCALAR_SIZE};
use adkg_native::keygen::pads::mask;
use adkg_native::keygen::parameters::Purpose;
use adkg_native::keygen::party::Party;
use adkg_native::primitives::hash::Hash;
use adkg_native::wire::merkle::NODE_SIZE;

use crate::ceremony::{
    Committee, FAULTY, Inbox, N, Opened, T, THRESHOLD, payloads, received, with_replay,
};
use crate::marks::{assert_secret, publish, secret};

pub fn run<C: Curve>() -> Result<()> {
    let committee = Committee::new(Purpose::Key, Domain::Integers, 1)?;
    let parties = &committee.honest;
    let dealt = committee.deal::<C>();
    let opened = parties.iter().map(|party| Opened::<C>::new(party, &dealt));
    let opened = opened.collect::<Result<Vec<_>>>()?;
    complain_and_recover(parties, &opened, dealt.clone())?;
    toss(parties, &opened)?;
    open_dispersed::<C>(&parties[THRESHOLD - 1], &dealt[0])?;
    publish(mask(b"a private message", parties[0].pads_to(N, Hash::new("context"))));
    polynomials_of_a_large_committee::<C>();
    Ok(())
}

/// The first dealer gives the last member a wrong share.
fn complain_and_recover<C: Curve>(
    parties: &[Party],
    opened: &[Opened<C>],
    mut dealt: Inbox,
) -> Result<()> {
    let (victim, helpers) = parties.split_last().expect("there are members");
    let payload = &mut dealt[0].1;
    let middle_of_last_scalar = payload.len() - SCALAR_SIZE / 2;
    payload[middle_of_last_scalar] ^= 1;
    let (dealing, share) = victim.receive_dealings::<C>(payloads(&dealt)).swap_remove(0)?;
    assert!(share.is_none());

    let complaint = publish(victim.complain(&dealing));
    let mut helps = Inbox::new();
    for (helper, opened) in helpers.iter().zip(opened) {
        helper.verify_complaint(&dealing, (victim.me, &complaint), &[])?;
        helps.push((helper.me, publish(helper.help(&dealing, &opened.shares[0], victim.me)?)));
    }
    let helps = with_replay(helps);
    assert!(victim.interpolate_help(&dealing, &received(&helps[1..])).is_err());
    assert_eq!(victim.find_bad_help(&dealing, &received(&helps)), [FAULTY]);
    assert_secret(&victim.interpolate_help(&dealing, &received(&helps[..=T]))?);
    Ok(())
}

/// The first member sums the coin commitments, and the others check its sum against their shares.
fn toss<C: Curve>(parties: &[Party], opened: &[Opened<C>]) -> Result<()> {
    let mut proposed: Option<Vec<u8>> = None;
    let mut coin_shares = Inbox::new();
    for (party, opened) in parties.iter().zip(opened) {
        let dealings: Vec<_> = opened.dealings[..=T].iter().collect();
        let key =
            party.coin_key(1, &dealings, &opened.share_slices()[..=T], proposed.as_deref())?;
        proposed = Some(key.encode_commitment());
        coin_shares.push((party.me, publish(party.coin_share(&key, 1))));
        assert!(party.find_bad_coin_shares(&key, 1, &received(&coin_shares)).is_empty());
    }
    Ok(())
}

/// The last member gets a dealing's common part, and its own ciphertext beside that.
fn open_dispersed<C: Curve>(party: &Party, (dealer, dealing): &(usize, Vec<u8>)) -> Result<()> {
    let (ciphertexts, after_root) = party.take_apart::<C>(*dealer, dealing)?;
    let own = &ciphertexts[ciphertexts.len() - ciphertexts.len() / (N - T - 1)..];
    let common = payloads(&[(*dealer, [&[0; NODE_SIZE][..], &after_root].concat())]);
    let (_, share) = party.receive_dispersed::<C>(common, &[own]).swap_remove(0)?;
    assert_secret(&share.expect("the dealer is honest"));
    Ok(())
}

/// Only at such a degree do the wide sums have to be reduced on the way.
fn polynomials_of_a_large_committee<C: Curve>() {
    const COUNT: usize = 64;
    let values = Hash::new("values").secret(&secret("values", 0)).to_scalars::<C>(COUNT);
    let mut coefficients = Newton::<C>::new(COUNT).interpolate(values.iter().copied());
    assert_secret(&[WidePolynomial::<C>::new(&coefficients).evaluate(3 * COUNT)]);
    power_sums::<C>(&values, &(1..=COUNT).collect::<Vec<_>>(), &mut coefficients);
    assert_secret(&coefficients);
}
