//! One driver for each decoder of untrusted bytes, shared by the property tests and the fuzzers.
//!
//! A driver says whether the bytes were accepted, and panics if a promise about them is broken.

mod case;
mod class_group;
mod keygen;
pub mod lanes;
mod primitives;
mod schemes;
mod wire;

use std::sync::LazyLock;

pub use case::Decoder;

macro_rules! decoders {
    ($($name:ident: $cases:path,)*) => {$(
        pub fn $name() -> &'static Decoder {
            static DECODER: LazyLock<Decoder> = LazyLock::new(|| Decoder($cases()));
            &DECODER
        }
    )*};
}

decoders! {
    dealing: keygen::dealings,
    handover: keygen::handovers,
    complaint: keygen::complaints,
    help: keygen::helps,
    coin_share: keygen::coin_shares,
    randex: keygen::randex_messages,
    key: keygen::key_messages,
    transcript: keygen::transcripts,
    schemes: schemes::cases,
    fragments: wire::fragment_cases,
    dispersal: wire::dispersal_cases,
    common_part: keygen::common_parts,
    tally: wire::tally_cases,
    noise: wire::noise_cases,
    vault: primitives::vault_cases,
    class_group: class_group::cases,
    lanes: lanes::cases,
}
