//! Empty, but its presence makes Cargo apply the `openssl-src` features in `Cargo.toml`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
