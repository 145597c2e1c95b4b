//! Compiles lwIP's TCP, and the shim that stands in for the rest of lwIP.

const FILES: [&str; 7] = ["def.c", "mem.c", "memp.c", "pbuf.c", "tcp.c", "tcp_in.c", "tcp_out.c"];

fn main() {
    let lwip = wiretoll_sources::folder_of("lwip", "0.4.0").join("src");
    cc::Build::new()
        .include("c")
        .include(lwip.join("include"))
        .files(FILES.map(|file| lwip.join("core").join(file)))
        .file("c/shim.c")
        .extra_warnings(false)
        .compile("wiretoll_lwip");
    println!("cargo::rerun-if-changed=c");
}
