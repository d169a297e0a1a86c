//! What handles peers' bytes before any protocol does: links, erasure codes and votes.

mod ballots;
pub mod bitmap;
pub mod dispersal;
pub mod fragments;
pub mod merkle;
pub mod noise;
pub mod received;
pub mod tally;
