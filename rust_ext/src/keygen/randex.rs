//! RANDEX: each member gets degree-t shares of its own point on the key polynomial (F.1, F.2).

use ff::Field;
use group::Group;
use zeroize::Zeroizing;

use super::transcript::Transcript;
use super::{Parameters, Party, Received, Scalars, interpolate_rows};
use crate::curve::{Curve, mul_small};
use crate::poly::{Lagrange, evaluate};
use crate::{Result, ensure};

/// What a member needs to check the RANDEX messages sent to it.
pub struct RandexCheck<C: Curve> {
    /// Z_j, the commitment to z(j) and z'(j).
    expected: C::Point,
    /// The commitment to the whole sharing of z(j): t + 1 times dearer, so made on demand.
    sharing: Option<Vec<C::Point>>,
}

impl<C: Curve> RandexCheck<C> {
    pub fn new(transcript: &Transcript<C>, member: usize) -> Self {
        let terms = transcript.commitment_terms(&[(C::Scalar::ONE, member)]);
        Self { expected: C::multi_exp(&terms), sharing: None }
    }

    /// Whether `evaluation` is the member's `z(j), z'(j)`.
    pub fn accepts(&self, evaluation: &[C::Scalar]) -> bool {
        matches!(evaluation, [value, blinder] if C::commit(value, blinder) == self.expected)
    }
}

impl Party {
    /// For each member j, this member's shares of z(j) and z'(j), encrypted to j.
    pub fn randex<C: Curve>(
        &self,
        transcript: &Transcript<C>,
        shares: &[&[C::Scalar]],
    ) -> Result<Vec<Vec<u8>>> {
        let whole = shares.iter().all(|share| share.len() >= 2 * self.parameters.secrets());
        ensure(whole && shares.len() == transcript.dealers.len(), "a dealer's share is missing")?;
        let Parameters { n, domain, .. } = self.parameters;
        let at_members = |part| {
            domain.evaluate::<C>(&transcript.extract(shares, part), &transcript.xs, 1..n + 1)
        };
        let (values, blinders) = (at_members(0), at_members(1));
        let message = |j: usize| {
            let pair = Zeroizing::new([values[j - 1], blinders[j - 1]]);
            self.encrypt_to::<C>(j, self.parameters.hash("randex"), &pair[..])
        };
        Ok((1..=self.parameters.n).map(message).collect())
    }

    /// The pair at 0 on the polynomials through t + 1 messages. It still has to be checked.
    pub fn interpolate_randex<C: Curve>(&self, messages: &[Received]) -> Result<Scalars<C>> {
        ensure(messages.len() == self.parameters.t + 1, "interpolation needs t + 1 messages")?;
        let rows = messages.iter().map(|message| Ok((message.0, self.read_randex::<C>(*message)?)));
        Ok(interpolate_rows::<C>(&rows.collect::<Result<Vec<_>>>()?, C::Scalar::ZERO))
    }

    /// The senders whose message is unreadable or off the nearest degree-t polynomials, if those
    /// are near enough to find. They are right if 2t + 1 senders are left.
    pub fn locate_randex_errors<C: Curve>(&self, messages: &[Received]) -> Option<Vec<usize>> {
        let mixer = self.randomness("randex-mixer").to_scalar::<C>();
        let (mut senders, mut suspects) = (Vec::new(), Vec::new());
        let mut mixed = Zeroizing::new(Vec::with_capacity(messages.len()));
        for message in messages {
            match self.read_randex::<C>(*message) {
                Ok(pair) => {
                    senders.push(message.0);
                    mixed.push(evaluate(&pair, mixer));
                }
                Err(_) => suspects.push(message.0),
            }
        }
        let points = Lagrange::of_members(senders.iter().copied());
        let errors = points.locate_errors(&mixed, self.parameters.t + 1)?;
        suspects.extend(errors.into_iter().map(|position| senders[position]));
        Some(suspects)
    }

    /// The senders whose message does not open the commitments, each tested alone.
    pub fn find_bad_randex<C: Curve>(
        &self,
        transcript: &Transcript<C>,
        check: &mut RandexCheck<C>,
        messages: &[Received],
    ) -> Result<Vec<usize>> {
        let sharing = match &check.sharing {
            Some(sharing) => sharing,
            None => check.sharing.insert(transcript.sharing_commitment(self.me)?),
        };
        let is_good = |message: Received| {
            let horner = |sum, term| mul_small(&sum, message.0 as u64) + term;
            let expected = sharing.iter().rev().fold(C::Point::identity(), horner);
            self.read_randex::<C>(message).is_ok_and(|row| C::commit(&row[0], &row[1]) == expected)
        };
        Ok(messages.iter().filter(|message| !is_good(**message)).map(|bad| bad.0).collect())
    }

    fn read_randex<C: Curve>(&self, message: Received) -> Result<Scalars<C>> {
        self.decrypt_from::<C>(message, self.parameters.hash("randex"), 2)
    }
}
