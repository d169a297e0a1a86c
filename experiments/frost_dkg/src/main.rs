//! Prints, as JSON, the seconds that one of N participants spends in the three parts of FROST's DKG
//! with threshold K: arithmetic alone, on packages that are decoded already. The best of three.
//! Its bytes are those of its two packages to each other participant.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Instant;

use frost_ristretto255::Identifier;
use frost_ristretto255::keys::dkg;
use rand_core::OsRng;

fn main() -> Result<(), Box<dyn Error>> {
    let numbers = std::env::args().skip(1).map(|argument| argument.parse());
    let [n, k] = numbers.collect::<Result<Vec<u16>, _>>()?[..] else {
        return Err("usage: frost-dkg-bench N K".into());
    };
    let (mut secrets, mut packages) = (BTreeMap::new(), BTreeMap::new());
    for index in 1..=n {
        let id = Identifier::try_from(index)?;
        let (secret, package) = dkg::part1(id, n, k, OsRng)?;
        secrets.insert(id, secret);
        packages.insert(id, package);
    }
    let from_others = |id: &Identifier| {
        let mut others = packages.clone();
        others.remove(id);
        others
    };

    let me = Identifier::try_from(n / 2)?;
    let mut shares = BTreeMap::new();
    for (id, secret) in secrets.iter().filter(|(id, _)| **id != me) {
        shares.insert(*id, dkg::part2(secret.clone(), &from_others(id))?.1[&me].clone());
    }

    let (others, mut best) = (from_others(&me), f64::INFINITY);
    for _ in 0..3 {
        let started = Instant::now();
        let (secret, _) = dkg::part1(me, n, k, OsRng)?;
        let (secret, _) = dkg::part2(secret, &others)?;
        dkg::part3(&secret, &others, &shares)?;
        best = best.min(started.elapsed().as_secs_f64());
    }
    let share = shares.values().next().ok_or("N must be at least 2")?;
    let to_each = packages[&me].serialize()?.len() + share.serialize()?.len();
    println!(r#"{{"seconds": {best}, "bytes_sent": {}}}"#, to_each * others.len());
    Ok(())
}
