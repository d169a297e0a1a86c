#![no_main]

adkg_fuzz::target!(common_part);
