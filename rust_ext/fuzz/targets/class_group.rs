#![no_main]

adkg_fuzz::target!(class_group);
