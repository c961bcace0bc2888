use std::fs;

const BUNDLE: &str = "ring-mlkem";

fn main() {
    let mut build = cc::Build::new();
    // MSVC cannot assemble .S files, and the header gives it the C code alone.
    let takes_assembly = !build.get_compiler().is_like_msvc();
    for entry in fs::read_dir(BUNDLE).expect("run `kernwright generate ring-mlkem --out .` first") {
        let path = entry.expect("the bundle is readable").path();
        if path.extension().is_some_and(|e| e == "c" || (e == "S" && takes_assembly)) {
            build.file(path);
        }
    }
    build.compile("ring_mlkem");
    println!("cargo:rerun-if-changed={BUNDLE}");
}
