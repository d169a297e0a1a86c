//! The crate's tests, in one binary so that it is linked once.

/// Make a test of each named generic function, for each curve.
macro_rules! on_every_curve {
    ($($test:ident),* $(,)?) => {
        on_every_curve!(@ ristretto255, Ristretto255, $($test),*);
        on_every_curve!(@ bls12_381, Bls12381, $($test),*);
    };
    (@ $module:ident, $curve:ident, $($test:ident),*) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test::<adkg_native::curve::$curve>();
            })*
        }
    };
}

mod ceremony;
mod coin;
mod commitment;
mod curve;
mod dealing;
mod decoders;
mod fragments;
mod hostile_bytes;
mod keys;
mod noise;
mod poly;
mod proof;
mod randex;
mod support;
mod tally;
mod vault;
