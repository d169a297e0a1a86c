//! Computing on shared values (the paper's section 6).

pub mod opening;
pub mod shared;
