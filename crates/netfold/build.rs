//! Links the C++ library of the SAT solver statically where the compiler has it: loading it dynamically takes a
//! sixth of the time that a small net does.

use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| std::env::var(name).unwrap_or_default();
    if setting("TARGET") != setting("HOST") || !setting("TARGET").ends_with("linux-gnu") {
        return;
    }
    let Ok(found) = Command::new("cc").arg("-print-file-name=libstdc++.a").output() else { return };
    if Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute() {
        println!("cargo::rustc-link-lib=static:-bundle=stdc++");
    }
}
