//! Counting one kind of vote for many instances at once, so that Python sees only thresholds.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ballots::{Ballots, Bits, WORD};
use super::bitmap::{self, ones};
use crate::{Result, ensure};

/// What a tally counts, and when it reports an instance.
pub struct Rules {
    pub senders: u16,
    pub instances: usize,
    /// The size of a value, in bytes.
    pub width: usize,
    /// An instance is reported when the count of one value reaches one of these.
    pub thresholds: Vec<usize>,
    /// It is also reported at every vote once it has so many, for whatever values.
    pub turnout: Option<usize>,
}

struct Dissent {
    value: Vec<u8>,
    votes: u16,
}

/// Each sender has one vote in each instance, and only its first counts.
///
/// Callers number senders and instances from 1, and the private methods from 0.
pub struct Tally {
    rules: Rules,
    /// Each instance's first value in turn, and its count.
    first_values: Vec<u8>,
    first_votes: Vec<u16>,
    /// The further values of the instances in which senders disagree, in the order of arrival.
    dissent: BTreeMap<usize, Vec<Dissent>>,
    ballots: Ballots,
    /// How many senders have voted in each instance.
    voters: Vec<u16>,
    /// The instances that have yet to be reported.
    crossed: Vec<Bits>,
}

impl Tally {
    pub fn new(rules: Rules) -> Self {
        Self {
            first_values: vec![0; rules.instances * rules.width],
            first_votes: vec![0; rules.instances],
            dissent: BTreeMap::new(),
            ballots: Ballots::new(rules.senders.into(), rules.instances),
            voters: vec![0; rules.instances],
            crossed: vec![0; rules.instances.div_ceil(WORD)],
            rules,
        }
    }

    /// Count a sender's votes in the instances of `bitmap`, with one value for all or one for each.
    /// It returns whether they agree with all that the sender voted before.
    pub fn add(&mut self, sender: usize, bitmap: &[u8], values: &[u8]) -> Result<bool> {
        let words = self.read_instances(sender, bitmap)?;
        let count: usize = words.iter().map(|bits| bits.count_ones() as usize).sum();
        let width = self.rules.width;
        let has_one_for_all = values.len() == width;
        let has_one_for_each = values.len() == width * count;
        ensure(has_one_for_all || has_one_for_each, "the values do not match the bitmap")?;

        let mut rest = values;
        let mut next_value = |_| {
            let value = &rest[..width];
            if !has_one_for_all {
                rest = &rest[width..];
            }
            value
        };
        let mut is_consistent = true;
        for (word, bits) in words.into_iter().enumerate() {
            is_consistent &= self.cast(sender - 1, word, bits, &mut next_value);
        }
        Ok(is_consistent)
    }

    /// The same for a vote in one instance.
    pub fn add_one(&mut self, sender: usize, instance: usize, value: &[u8]) -> Result<bool> {
        self.check_sender(sender)?;
        ensure((1..=self.rules.instances).contains(&instance), "there is no such instance")?;
        ensure(value.len() == self.rules.width, "the value has the wrong length")?;
        Ok(self.cast(sender - 1, (instance - 1) / WORD, 1 << ((instance - 1) % WORD), |_| value))
    }

    /// Count votes that repeat the sender's votes in `source`, as a READY may repeat an ECHO. It
    /// also returns the bitmap of those that have not arrived there yet, if there are any.
    pub fn repeat(
        &mut self,
        source: &Self,
        sender: usize,
        bitmap: &[u8],
    ) -> Result<(bool, Option<Vec<u8>>)> {
        let shape = |rules: &Rules| (rules.senders, rules.instances, rules.width);
        ensure(shape(&self.rules) == shape(&source.rules), "the tallies are of different shapes")?;
        let mut left = self.read_instances(sender, bitmap)?;
        let repeated = |instance| source.vote_of(sender - 1, instance).expect("it has arrived");
        let mut is_consistent = true;
        for (word, bits) in left.iter_mut().enumerate() {
            let arrived = *bits & source.ballots.voted(sender - 1, word);
            is_consistent &= self.cast(sender - 1, word, arrived, repeated);
            *bits &= !arrived;
        }
        let are_any_early = left.iter().any(|bits| *bits != 0);
        Ok((is_consistent, are_any_early.then(|| bitmap::write(&left, self.rules.instances))))
    }

    /// The instances that have been reported since the last call.
    pub fn crossed(&mut self) -> Vec<usize> {
        let mut instances = Vec::new();
        for (word, bits) in self.crossed.iter_mut().enumerate() {
            instances.extend(ones(std::mem::take(bits)).map(|bit| word * WORD + bit + 1));
        }
        instances
    }

    /// Every value that has a vote in an instance, with its count.
    pub fn counts(&self, instance: usize) -> impl Iterator<Item = (&[u8], usize)> {
        let instance = instance.wrapping_sub(1);
        let votes = self.first_votes.get(instance).filter(|votes| **votes > 0);
        let first = votes.map(|votes| (&self.first_values[self.span(instance)], *votes));
        let further = self.dissent.get(&instance).into_iter().flatten();
        let all = first.into_iter().chain(further.map(|other| (&other.value[..], other.votes)));
        all.map(|(value, votes)| (value, votes.into()))
    }

    pub fn count(&self, instance: usize, value: &[u8]) -> usize {
        let found = self.counts(instance).find(|(candidate, _)| *candidate == value);
        found.map_or(0, |(_, votes)| votes)
    }

    /// A value that has at least `size` votes in an instance.
    pub fn quorum(&self, instance: usize, size: usize) -> Option<&[u8]> {
        self.counts(instance).find(|(_, votes)| *votes >= size).map(|(value, _)| value)
    }

    /// The senders that have voted in an instance, for whatever values.
    pub fn voters(&self, instance: usize) -> Vec<usize> {
        if !(1..=self.rules.instances).contains(&instance) {
            return Vec::new();
        }
        let senders = 1..=usize::from(self.rules.senders);
        senders.filter(|sender| self.ballots.place(sender - 1, instance - 1).is_some()).collect()
    }

    fn read_instances(&self, sender: usize, bitmap: &[u8]) -> Result<Vec<Bits>> {
        self.check_sender(sender)?;
        bitmap::read(bitmap, self.rules.instances)
    }

    fn check_sender(&self, sender: usize) -> Result<()> {
        ensure((1..=self.rules.senders.into()).contains(&sender), "there is no such sender")
    }

    /// Where an instance's value lies among the first values.
    fn span(&self, instance: usize) -> Range<usize> {
        instance * self.rules.width..(instance + 1) * self.rules.width
    }

    fn vote_of(&self, sender: usize, instance: usize) -> Option<&[u8]> {
        let place = self.ballots.place(sender, instance)?;
        Some(match place {
            0 => &self.first_values[self.span(instance)],
            _ => &self.dissent[&instance][place - 1].value,
        })
    }

    /// Count the votes of one word, whose values `value_of` gives in rising order of instance. It
    /// returns false if the sender has voted for another value before.
    fn cast<'a>(
        &mut self,
        sender: usize,
        word: usize,
        bits: Bits,
        mut value_of: impl FnMut(usize) -> &'a [u8],
    ) -> bool {
        let voted = self.ballots.voted(sender, word);
        let mut is_consistent = true;
        let mut for_first_place = 0;
        for bit in ones(bits) {
            let instance = word * WORD + bit;
            let value = value_of(instance);
            if (voted >> bit) & 1 == 1 {
                is_consistent &= self.vote_of(sender, instance) == Some(value);
                continue;
            }
            match self.count_one(instance, value) {
                0 => for_first_place |= 1 << bit,
                place => self.ballots.record(sender, word, 1 << bit, place),
            }
        }
        if for_first_place != 0 {
            self.ballots.record(sender, word, for_first_place, 0);
        }
        is_consistent
    }

    /// Count a sender's first vote in an instance, and return the place of its value.
    #[inline]
    fn count_one(&mut self, instance: usize, value: &[u8]) -> usize {
        let span = self.span(instance);
        if self.first_votes[instance] == 0 {
            self.first_values[span.clone()].copy_from_slice(value);
        }
        // No count exceeds the number of senders, so these fit.
        let (place, votes) = if same(&self.first_values[span], value) {
            self.first_votes[instance] += 1;
            (0, self.first_votes[instance])
        } else {
            self.count_dissent(instance, value)
        };
        self.voters[instance] += 1;

        let voters = usize::from(self.voters[instance]);
        let has_turnout = self.rules.turnout.is_some_and(|turnout| voters >= turnout);
        if has_turnout || self.rules.thresholds.contains(&votes.into()) {
            self.crossed[instance / WORD] |= 1 << (instance % WORD);
        }
        place
    }

    /// The place of a value that is not its instance's first, and its new count.
    fn count_dissent(&mut self, instance: usize, value: &[u8]) -> (usize, u16) {
        let others = self.dissent.entry(instance).or_default();
        let found = others.iter().position(|other| other.value == value).unwrap_or_else(|| {
            others.push(Dissent { value: value.to_vec(), votes: 0 });
            others.len() - 1
        });
        others[found].votes += 1;
        (found + 1, others[found].votes)
    }
}

/// `a == b`, without a call for the agreement's votes, which are one byte.
#[inline]
fn same(a: &[u8], b: &[u8]) -> bool {
    if let ([a], [b]) = (a, b) { a == b } else { a == b }
}
