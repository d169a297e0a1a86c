#![no_main]

adkg_fuzz::target!(dispersal);
