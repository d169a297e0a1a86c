#![no_main]

adkg_fuzz::target!(handover);
