//! The public parameters of a ceremony.

use crate::algebra::domain::Domain;
use crate::curve::Curve;
use crate::primitives::hash::{Fingerprint, Hash};
use crate::{Invalid, Result, ensure};

const MAX_MEMBERS: usize = u16::MAX as usize;
const MAX_BATCH: usize = 1 << 20;

/// What the dealers' secrets are for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Purpose {
    /// A random polynomial for each key.
    Key,
    /// For each key, a polynomial that is zero at 0, and otherwise random: a refresh (rule H.1).
    Refresh,
    /// For each key, a polynomial that is these holders' secret at 0, and otherwise random: a
    /// reshare (rule K.4).
    Reshare(Holders),
    /// So many random polynomials.
    Polynomials(usize),
    /// No polynomial: each dealer shares so many values of its own.
    Inputs(usize),
}

impl Purpose {
    /// The purpose of a named operation. It ignores whichever of the other two it does not need.
    pub fn parse(operation: &str, batch: usize, holders: Option<Holders>) -> Result<Self> {
        match (operation, holders) {
            ("keygen", _) => Ok(Self::Key),
            ("refresh", _) => Ok(Self::Refresh),
            ("reshare", Some(holders)) => Ok(Self::Reshare(holders)),
            ("sample", _) => Ok(Self::Polynomials(batch)),
            ("input", _) => Ok(Self::Inputs(batch)),
            _ => Err(Invalid("there is no such operation")),
        }
    }

    pub fn is_of_keys(self) -> bool {
        !matches!(self, Self::Polynomials(_) | Self::Inputs(_))
    }
}

/// The committee that holds a key so far. Its member i is dealer n + i of the new one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Holders {
    pub n: usize,
    pub k: usize,
    pub domain: Domain,
}

#[derive(Clone, Copy)]
pub struct Parameters {
    /// The ceremony's identifier, which every hash covers.
    pub sid: Fingerprint,
    /// The number of members.
    pub n: usize,
    /// The most members that may be faulty.
    pub t: usize,
    /// The number of shares that make the key: the paper's l + 1.
    pub k: usize,
    /// Where the key's shares lie. The dealings' shares are at the integers in any case.
    pub domain: Domain,
    pub purpose: Purpose,
    /// The number of keys in the set (section M). It is 1 if the purpose is not keys.
    pub keys: usize,
}

impl Parameters {
    /// Refuse thresholds that no ceremony can have. Making a party calls this.
    pub fn check(&self) -> Result<()> {
        let Self { n, t, k, .. } = *self;
        let impossible = "the thresholds are impossible";
        // The last condition is n > 3t, in a form that cannot overflow.
        ensure(n <= MAX_MEMBERS && t >= 1 && t < n.div_ceil(3), impossible)?;
        ensure(k > t, impossible)?;
        // The honest members alone must be able to use a key.
        let is_usable = k <= n - t;
        let suits_purpose = match self.purpose {
            Purpose::Key | Purpose::Refresh => is_usable,
            Purpose::Reshare(old) => {
                is_usable && old.n <= MAX_MEMBERS && (1..=old.n).contains(&old.k)
            }
            Purpose::Polynomials(count) | Purpose::Inputs(count) => {
                k <= n && (1..=MAX_BATCH).contains(&count)
            }
        };
        ensure(suits_purpose, impossible)?;
        let most_keys = if self.purpose.is_of_keys() { MAX_BATCH } else { 1 };
        ensure((1..=most_keys).contains(&self.keys), "the number of keys is out of range")
    }

    pub fn check_member(&self, member: usize) -> Result<()> {
        ensure((1..=self.n).contains(&member), "there is no such member")
    }

    /// A dealer is a member, or in a reshare an old holder.
    pub fn check_dealer(&self, dealer: usize) -> Result<()> {
        let holders = if let Purpose::Reshare(old) = self.purpose { old.n } else { 0 };
        ensure((1..=self.n + holders).contains(&dealer), "there is no such dealer")
    }

    pub fn is_old_holder(&self, dealer: usize) -> bool {
        dealer > self.n
    }

    /// The start of a hash that belongs to this ceremony.
    pub fn hash(&self, label: &str) -> Hash {
        Hash::new(label).bytes(&self.sid)
    }

    /// How many coefficients of the key polynomial come from one secret per dealer: as many as
    /// there are honest dealers in any agreed set.
    pub fn coefficients_per_secret(&self) -> usize {
        self.n - 2 * self.t
    }

    /// How many polynomials the ceremony makes.
    pub fn polynomials(&self) -> usize {
        if let Purpose::Polynomials(count) = self.purpose { count } else { self.keys }
    }

    /// How many secrets each member deals. For one key that is a, and b if the threshold needs it.
    pub fn secrets(&self) -> usize {
        match self.purpose {
            Purpose::Inputs(count) => count,
            _ => (self.k * self.polynomials()).div_ceil(self.coefficients_per_secret()),
        }
    }

    /// The size of the commitment to one polynomial of degree t.
    pub fn commitment_size<C: Curve>(&self) -> usize {
        (self.t + 1) * C::POINT_SIZE
    }
}
