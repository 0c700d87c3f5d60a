//! Runs every `partita` command that the README and the manual show.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn every_command_in_the_manual_succeeds() {
    let (root, desk) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."),
        tempfile::tempdir().unwrap(),
    );
    let pages = root
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let text: String = pages
        .chain([root.join("README.md")])
        .map(|page| fs::read_to_string(page).unwrap())
        .collect();
    let blocks = text
        .split("```sh")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let commands = Vec::from_iter(
        blocks
            .flat_map(str::lines)
            .filter_map(|line| line.strip_prefix("partita ")),
    );
    for command in &commands {
        let words = command.split_whitespace().take_while(|&word| word != "#");
        let arguments = words.map(|word| {
            if word.starts_with("data/") {
                root.join(word)
            } else {
                word.into()
            }
        });
        let output = Command::new(env!("CARGO_BIN_EXE_partita"))
            .args(arguments)
            .current_dir(&desk)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{command}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    assert!(!commands.is_empty());
}
