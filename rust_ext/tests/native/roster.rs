//! Members with class-group keys, without the cost of proving those.

use std::sync::Arc;

use adkg_native::cl::dealing::Recipients;
use adkg_native::cl::integer::draw;
use adkg_native::cl::key::{PublicKey, SecretKey};
use adkg_native::cl::power::Fixed;
use adkg_native::cl::{ClassCurve, EXPONENT_BITS};
use adkg_native::hash::Hash;
use adkg_native::poly::point;

pub struct Roster<C: ClassCurve> {
    pub secrets: Vec<Arc<SecretKey>>,
    pub recipients: Recipients<C>,
}

fn source(member: usize) -> Hash {
    Hash::new("test class secret").number(member)
}

pub fn class_secret(member: usize) -> SecretKey {
    SecretKey::derive(source(member))
}

impl<C: ClassCurve> Roster<C> {
    pub fn new(n: usize) -> Self {
        let group = C::class_group();
        let public = |j| group.fixed_power(&group.g, &draw(source(j), EXPONENT_BITS));
        let keys = (1..=n).map(|j| Arc::new(PublicKey(Fixed::new(public(j), EXPONENT_BITS))));
        let recipients = Recipients { xs: (1..=n).map(point).collect(), keys: keys.collect() };
        Self { secrets: (1..=n).map(|j| Arc::new(class_secret(j))).collect(), recipients }
    }

    pub fn recipients(&self) -> Recipients<C> {
        Recipients { xs: self.recipients.xs.clone(), keys: self.recipients.keys.clone() }
    }
}
