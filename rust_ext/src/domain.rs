//! Where the members sit on the key polynomial.

use ff::PrimeField;

use crate::ntt::root_of_unity;
use crate::poly::{geometric, point};
use crate::{Invalid, Result, ensure};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Domain {
    /// Member j is at j.
    Integers,
    /// Member j is at `w^(j-1)`, where w has the least power-of-two order that is at least n.
    RootsOfUnity,
}

impl Domain {
    /// The domain of this name, if the field `F` has it for committees of any size.
    pub fn parse<F: PrimeField>(name: &str) -> Result<Self> {
        match name {
            "integers" => Ok(Self::Integers),
            "roots-of-unity" => {
                ensure(F::S >= 32, "the curve has too few roots of unity")?;
                Ok(Self::RootsOfUnity)
            }
            _ => Err(Invalid("there is no such domain")),
        }
    }

    /// The points of members 1..=n.
    pub fn points<F: PrimeField>(self, n: usize) -> Vec<F> {
        match self {
            Self::Integers => (1..=n).map(point).collect(),
            Self::RootsOfUnity => {
                geometric(F::ONE, root_of_unity(n.next_power_of_two())).take(n).collect()
            }
        }
    }
}
