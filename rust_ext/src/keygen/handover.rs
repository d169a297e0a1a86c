//! An old holder's dealing of its share to a new committee: resharing (rule K.1).

use super::dealing::Dealing;
use super::layout::Layout;
use super::party::Party;
use super::pledge;
use crate::curve::{Curve, Twin};
use crate::primitives::identity::SIGNATURE_SIZE;
use crate::{Result, ensure};

/// The holder's signature on the ceremony's identifier.
pub type Endorsement = [u8; SIGNATURE_SIZE];

impl Party {
    /// A dealing of its share of each key, with the pledge that leaves even a faulty holder no
    /// other choice.
    pub fn hand_over<C: Curve>(
        &self,
        shares: &[C::Scalar],
        endorsement: &Endorsement,
    ) -> Result<Vec<u8>> {
        ensure(self.parameters.is_old_holder(self.me), "only an old holder hands over")?;
        ensure(shares.len() == self.parameters.keys, "there must be one share per key")?;
        let (mut payload, blinders) = self.deal_and_keep_blinders::<C>(shares);
        let commitments = &payload[Layout::new::<C>(&self.parameters, self.me).key_commitments];
        let pledge = self.make_pledge::<C>(commitments, shares, &blinders, endorsement);
        payload.extend(pledge);
        Ok(payload)
    }

    /// Check that a holder's dealing is of the shares that have these public shares.
    pub fn verify_holder<C: Curve, K: Twin<C>>(
        &self,
        dealing: &Dealing<C>,
        public_shares: &[u8],
    ) -> Result<()> {
        let pledged = pledge::public_share::<C>(dealing.pledge())?;
        let each = K::decode_points(public_shares)?;
        ensure(each.len() == self.parameters.keys, "there must be one public share per key")?;
        let weights = self.pledge_weights::<C>(dealing.dealer, dealing.key_commitments());
        ensure(
            K::same_logarithm(pledged, K::weighted_sum(weights, each)),
            "the share is not its own",
        )
    }
}
