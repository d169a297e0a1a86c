//! One member's arithmetic in the key generation. The Python package decides when to send what.
//!
//! | Algorithm 1 | Step | File |
//! |---|---|---|
//! | Lines 2 and 3 | Share the secrets a and b | `dealing`, `openings`, `complaint` |
//! | Line 22 | Toss the coins of the agreement | `coin` |
//! | Lines 25 to 36 | Extract shares of z's coefficients | `transcript` |
//! | Lines 37 to 42 | Send RANDEX, and correct its errors | `randex` |
//! | Lines 51 and 52 | Send KEY | `keys` |
//! | Lines 53 and 54 | Extract the commitments to z | `transcript` |
//! | Lines 55 to 58 | Verify KEY | `keys` |
//! | Lines 59 and 60 | Interpolate the public key and shares | `completion` |
//!
//! A prime marks a blinder, where the paper has a hat: a' blinds a, and z' blinds z.

pub mod coin;
pub mod complaint;
pub mod completion;
pub mod dealing;
pub mod derivation;
pub mod handover;
pub mod keys;
pub mod layout;
mod openings;
pub mod pads;
pub mod parameters;
pub mod party;
mod pledge;
pub mod randex;
pub mod refresh;
pub mod share_set;
pub mod transcript;
