#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| wiretoll_fuzz::jls(input));
