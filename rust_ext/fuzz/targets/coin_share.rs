#![no_main]

adkg_fuzz::target!(coin_share);
