//! partita names no LAPACK: the application chooses one, and links it.

fn main() {
    println!("cargo::rustc-link-lib=openblas");
}
