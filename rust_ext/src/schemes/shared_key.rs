//! The public side of a shared key, which every scheme checks contributions against.

use ff::Field;
use group::Group;
use zeroize::Zeroizing;

use crate::algebra::domain::Domain;
use crate::algebra::fast_lagrange::{self, Method};
use crate::curve::Curve;
use crate::{Invalid, Result, ensure};

pub struct SharedKey<C: Curve> {
    /// The number of shares that make the key.
    pub k: usize,
    pub domain: Domain,
    pub public_key: C::Point,
    /// These are decoded only when a member's contribution has to be checked alone.
    public_shares: Vec<Vec<u8>>,
    tweak: Option<Tweak<C>>,
}

/// The map `x -> x + offset`, or `x -> -x + offset`. Lagrange weights add up to 1, so applying it
/// to every share applies it to the key.
#[derive(Clone, Copy)]
pub struct Tweak<C: Curve> {
    pub negates: bool,
    pub offset: C::Scalar,
}

impl<C: Curve> Tweak<C> {
    fn of_point(&self, point: C::Point) -> C::Point {
        C::mul_g(&self.offset) + if self.negates { -point } else { point }
    }
}

impl<C: Curve> SharedKey<C> {
    /// `points` are the public key and then the public shares.
    pub fn new(k: usize, domain: Domain, points: &[&[u8]]) -> Result<Self> {
        ensure((1..points.len()).contains(&k), "the threshold is out of range")?;
        let public_key = C::decode_nonzero(points[0])?;
        let public_shares = points[1..].iter().map(|point| point.to_vec()).collect();
        Ok(Self { k, domain, public_key, public_shares, tweak: None })
    }

    /// The key that the members hold if each takes its `tweaked_share`.
    pub fn tweaked(&self, tweak: Tweak<C>) -> Result<Self> {
        ensure(self.tweak.is_none(), "the key has been tweaked already")?;
        let public_key = tweak.of_point(self.public_key);
        ensure(!bool::from(public_key.is_identity()), "the tweaked key is the identity")?;
        Ok(Self {
            public_key,
            public_shares: self.public_shares.clone(),
            tweak: Some(tweak),
            ..*self
        })
    }

    /// A member's share of this key, from its share of the key before any tweak.
    pub fn tweaked_share(&self, share: &C::Scalar) -> Zeroizing<C::Scalar> {
        let Tweak { negates, offset } =
            self.tweak.unwrap_or(Tweak { negates: false, offset: C::Scalar::ZERO });
        Zeroizing::new(if negates { offset - share } else { offset + share })
    }

    pub fn n(&self) -> usize {
        self.public_shares.len()
    }

    pub fn public_share(&self, member: usize) -> Result<C::Point> {
        let encoded = self.public_shares.get(member.wrapping_sub(1));
        let point = C::decode_point(encoded.ok_or(Invalid("there is no such member"))?)?;
        Ok(self.tweak.map_or(point, |tweak| tweak.of_point(point)))
    }

    /// The Lagrange weights that combine the contributions of a quorum.
    pub fn weights(&self, members: &[usize]) -> Result<Vec<C::Scalar>> {
        self.check_quorum(members)?;
        let method = Method::best::<C::Scalar>(self.domain, members.len());
        Ok(fast_lagrange::at_zero(self.domain, self.n(), members, method))
    }

    /// A quorum is k or more distinct members, listed in rising order.
    pub fn check_quorum(&self, members: &[usize]) -> Result<()> {
        ensure(members.len() >= self.k, "there are fewer than k members")?;
        ensure(members.is_sorted_by(|a, b| a < b), "a member is repeated or out of order")?;
        ensure(members.iter().all(|j| (1..=self.n()).contains(j)), "there is no such member")
    }
}
