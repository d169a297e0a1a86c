//! Prints, as JSON, what one of N members spends in commonware's DKG on BLS12-381, with keys in G1
//! and threshold 2t+1: its CPU seconds, the best of three, and the bytes of its messages.

mod member;
mod others;

use commonware_cryptography::bls12381::primitives::variant::MinPk;
use commonware_utils::{Faults, N3f1};
use num_traits::ToPrimitive;

use crate::others::Ceremony;

const TRIES: usize = 3;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Variant = MinPk;

/// adkg's threshold. commonware's own is n - t, which is higher unless n = 3t + 1.
#[derive(Clone)]
struct Threshold;

impl Faults for Threshold {
    fn max_faults(n: impl ToPrimitive) -> u32 {
        N3f1::max_faults(n)
    }

    fn quorum(n: impl ToPrimitive) -> u32 {
        2 * Self::max_faults(n) + 1
    }
}

fn main() -> Result<()> {
    let numbers = std::env::args().skip(1).map(|argument| argument.parse().ok());
    let [Some(n @ 4..)] = numbers.collect::<Vec<Option<u32>>>()[..] else {
        return Err("usage: commonware-dkg-bench N, with N at least 4".into());
    };
    let ceremony = Ceremony::run(n)?;
    let costs = (0..TRIES).map(|_| member::run(&ceremony)).collect::<Result<Vec<_>>>()?;
    let best = costs.iter().min_by_key(|cost| cost.cpu).ok_or("no tries")?;
    println!(
        r#"{{"seconds": {}, "decoding_seconds": {}, "bytes_sent": {}}}"#,
        best.cpu.as_secs_f64(),
        best.decoding.as_secs_f64(),
        best.bytes_sent
    );
    Ok(())
}
