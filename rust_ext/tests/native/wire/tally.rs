use std::collections::{BTreeMap, BTreeSet};

use adkg_native::wire::tally::{Rules, Tally};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::seeded;

fn tally() -> Tally {
    Tally::new(Rules {
        senders: 5,
        instances: 10,
        width: 1,
        thresholds: vec![2, 4],
        turnout: Some(5),
    })
}

#[test]
fn a_refused_vote_leaves_no_trace() {
    let mut tally = tally();
    assert!(tally.add(0, &[1, 0], b"a").is_err() && tally.add(6, &[1, 0], b"a").is_err());
    assert!(tally.add(1, &[1, 4], b"a").is_err() && tally.add(1, &[7, 0], b"ab").is_err());
    assert!(tally.add(1, &[1, 0], b"").is_err());
    for (sender, instance, value) in [(0, 1, &b"a"[..]), (1, 0, b"a"), (1, 11, b"a"), (1, 1, b"")] {
        assert!(tally.add_one(sender, instance, value).is_err());
    }
    assert!((0..=11).all(|instance| tally.counts(instance).count() == 0));
}

#[test]
fn a_quorum_is_a_value_with_enough_votes() {
    let mut tally = tally();
    for (sender, value) in [(1, b"a"), (2, b"b"), (3, b"b")] {
        tally.add(sender, &[1, 0], value).unwrap();
    }
    assert_eq!([b"a", b"b", b"c"].map(|value| tally.count(1, value)), [1, 2, 0]);
    assert_eq!([tally.quorum(1, 2), tally.quorum(1, 3)], [Some(&b"b"[..]), None]);
    assert!([0, 2, 11].iter().all(|instance| tally.quorum(*instance, 1).is_none()));
    assert_eq!(tally.voters(1), [1, 2, 3]);
    assert!([0, 2, 11].iter().all(|instance| tally.voters(*instance).is_empty()));
}

#[test]
fn a_repeat_waits_for_the_vote_that_it_repeats() {
    let (mut echoes, mut readies) = (tally(), tally());
    echoes.add(1, &[1, 0], b"a").unwrap();
    echoes.add(2, &[0, 2], b"c").unwrap();
    assert_eq!(readies.repeat(&echoes, 1, &[1, 2]), Ok((true, Some(vec![0, 2]))));
    assert_eq!(Vec::from_iter(readies.counts(1)), [(&b"a"[..], 1)]);
    assert_eq!(readies.counts(10).count(), 0);
    echoes.add(1, &[0, 2], b"b").unwrap();
    assert_eq!(readies.repeat(&echoes, 1, &[0, 2]), Ok((true, None)));
    assert_eq!(Vec::from_iter(readies.counts(10)), [(&b"b"[..], 1)]);
    readies.add(2, &[0, 2], b"b").unwrap();
    assert_eq!(readies.repeat(&echoes, 2, &[0, 2]), Ok((false, None)));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_tally_counts_first_votes_as_a_plain_map_does(
        votes in vec((1..=5usize, 0..1024u16, vec(0..2u8, 10), any::<bool>()), 0..20),
    ) {
        let (mut tally, mut model) = (tally(), vec![BTreeMap::new(); 11]);
        for (sender, bits, mut values, one_for_all) in votes {
            let instances: Vec<usize> = (1..=10).filter(|i| bits >> (i - 1) & 1 == 1).collect();
            values.truncate(if one_for_all { 1 } else { instances.len() });
            let (mut consistent, mut crossed) = (true, BTreeSet::new());
            for (instance, value) in instances.into_iter().zip(values.iter().cycle()) {
                let ballots = &mut model[instance];
                let is_first = !ballots.contains_key(&sender);
                consistent &= ballots.entry(sender).or_insert(*value) == value;
                let count = ballots.values().filter(|other| *other == value).count();
                if is_first && (count == 2 || count == 4 || ballots.len() == 5) {
                    crossed.insert(instance);
                }
            }
            prop_assert_eq!(tally.add(sender, &bits.to_le_bytes(), &values), Ok(consistent));
            prop_assert_eq!(tally.crossed(), Vec::from_iter(crossed));
        }
        for (instance, ballots) in model.iter().enumerate() {
            let votes: usize = tally.counts(instance).map(|(_, count)| count).sum();
            prop_assert_eq!(votes, ballots.len());
            for (value, count) in tally.counts(instance) {
                prop_assert_eq!(ballots.values().filter(|vote| **vote == value[0]).count(), count);
            }
        }
    }
}

#[test]
fn a_tally_repeats_only_one_of_its_own_shape() {
    for (senders, instances, width) in [(4, 10, 1), (5, 9, 1), (5, 10, 2)] {
        let other =
            Tally::new(Rules { senders, instances, width, thresholds: vec![], turnout: None });
        assert!(tally().repeat(&other, 5, &[0, 2]).is_err());
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    /// The instances fill three words, and their values need up to four bits a ballot.
    #[test]
    fn many_instances_and_values_are_counted_and_repeated_as_by_plain_maps(
        votes in vec((1..=12usize, vec(any::<u8>(), 17), vec(0..12u8, 136), any::<bool>()), 0..60),
    ) {
        let rules = || Rules { senders: 12, instances: 136, width: 2, thresholds: vec![2], turnout: None };
        let mut tallies = [Tally::new(rules()), Tally::new(rules())];
        let mut models = [BTreeMap::new(), BTreeMap::new()];
        for (sender, bitmap, values, is_repeat) in votes {
            let (mut consistent, mut crossed, mut early, mut sent) = (true, vec![], vec![0; 17], vec![]);
            for bit in (0..136).filter(|bit| bitmap[bit / 8] >> (bit % 8) & 1 == 1) {
                let key = (bit + 1, sender);
                let value = if is_repeat { models[0].get(&key).copied() } else { Some([7, values[bit]]) };
                let Some(value) = value else {
                    early[bit / 8] |= 1 << (bit % 8);
                    continue;
                };
                let model = &mut models[usize::from(is_repeat)];
                let alike = model.range((key.0, 0)..(key.0, 13)).filter(|(_, other)| **other == value);
                if alike.count() == 1 && !model.contains_key(&key) {
                    crossed.push(key.0);
                }
                consistent &= *model.entry(key).or_insert(value) == value;
                sent.extend(value);
            }
            let [echoes, readies] = &mut tallies;
            if is_repeat {
                let early = (early != [0; 17]).then_some(early);
                prop_assert_eq!(readies.repeat(echoes, sender, &bitmap), Ok((consistent, early)));
            } else {
                prop_assert_eq!(echoes.add(sender, &bitmap, &sent), Ok(consistent));
            }
            prop_assert_eq!(tallies[usize::from(is_repeat)].crossed(), crossed);
        }
        for (tally, model) in tallies.iter().zip(&models) {
            for instance in 1..=136 {
                let ballots = || model.range((instance, 0)..(instance, 13));
                prop_assert_eq!(tally.voters(instance), Vec::from_iter(ballots().map(|(key, _)| key.1)));
                for (_, value) in ballots() {
                    let count = ballots().filter(|(_, other)| *other == value).count();
                    prop_assert_eq!(tally.count(instance, value), count);
                }
            }
        }
    }
}
