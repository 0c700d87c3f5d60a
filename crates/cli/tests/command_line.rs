//! The binary, as a user runs it.

use std::fs;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const FILES: [(&str, &str); 9] = [
    (
        "six.csv",
        "from,to\nAna,Bo\nBo,Cy\nCy,Ana\nCy,=1+1\n=1+1,<b>\n<b>,\"a\"\"b\"\n\"a\"\"b\",=1+1\n",
    ),
    ("teams.csv", "name,team\nAna,x\nBo,x\nCy,x\n=1+1,y\n<b>,y\n"),
    ("new.csv", "from,to\nZed,Ana\nZed,Bo\n"),
    (
        "signs.csv",
        "from,to,sign\nAna,Bo,1\nBo,Cy,1\nCy,<b>,-1\n<b>,=1+1,1\nAna,=1+1,-1\n",
    ),
    (
        "likes.csv",
        "row,col\nAna,x\nAna,y\nBo,x\nBo,y\nCy,x\nCy,y\n<b>,w\n<b>,z\n=1+1,w\n=1+1,z\n",
    ),
    ("places.csv", "row,col\nAna,p\nBo,p\nCy,p\n<b>,q\n=1+1,q\n"),
    (
        "schema.toml",
        "target = 'person'\n[relation.likes]\ncolumns = ['row', 'col']\ntypes = ['person', 'thing']\n",
    ),
    ("bad.csv", "from,to,weight\nAna,Bo,n/a\n"),
    ("old.csv", "precious"),
];

struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        FILES
            .iter()
            .for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
        Self(folder)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_partita"));
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    /// Standard output and standard error of a run that must end with `status`.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> [String; 2] {
        let Output {
            status: found,
            stdout,
            stderr,
        } = self.command(arguments).output().unwrap();
        let texts = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(found.code(), Some(status), "{arguments}: {}", texts[1]);
        texts
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn every_command_goes_from_files_to_scores_and_every_picture() {
    let desk = Desk::new();
    let commands = [
        ("spectral six.csv -k 2", "node,cluster"),
        ("leiden six.csv", "node,cluster"),
        ("signed signs.csv -k 2", "node,cluster"),
        ("multiview six.csv six.csv -k 2", "node,cluster"),
        ("dml six.csv", "node,cluster"),
        ("cocluster likes.csv -k 2", "type,node,cluster"),
        (
            "cgbc likes.csv places.csv -k 2 --paper",
            "type,node,cluster",
        ),
        ("overlap likes.csv -k 2", "type,node,cluster,strength"),
        ("relational . -k 2", "node,cluster"),
    ];
    for (command, header) in commands {
        for picture in ["matrix", "embedding", "spectrum"] {
            let [labels, said] = desk.run(
                &format!(
                    "{command} --truth teams.csv --threads 1 --plot p.svg --picture {picture}"
                ),
                0,
            );
            assert_eq!(labels.lines().next(), Some(header));
            assert!(
                said.contains("ARI 1.00") || said.contains("NMI_max 1.00"),
                "{command}: {said}"
            );
            assert!(desk.read("p.svg").ends_with("</svg>\n"));
        }
        let name = command.split(' ').next().unwrap();
        assert!(
            desk.run(&format!("{name} --help"), 0)[0]
                .contains(&format!("Example:\n  partita {name} "))
        );
    }
    desk.run(
        "relational . -k 2 --linkage ward --plot p.svg --picture dendrogram",
        0,
    );
    assert!(desk.read("p.svg").contains("&lt;b&gt;"));
}

#[test]
fn the_report_holds_the_figures_and_exact_names() {
    let desk = Desk::new();
    let [labels, _] = desk.run("spectral six.csv -k 2 --report r.json --new new.csv", 0);
    assert!(
        labels.starts_with("node,cluster,confidence\n<b>,0,0.")
            && labels.contains("\n'=1+1,0,")
            && labels.contains("\nZed,1,0.")
    );
    let report: serde_json::Value = serde_json::from_str(&desk.read("r.json")).unwrap();
    assert_eq!(
        ["nodes", "edges", "clusters"].map(|key| report[key].as_u64()),
        [6, 7, 2].map(Some)
    );
    assert!(
        report["fit_seconds"].is_f64()
            && report["read_seconds"].is_f64()
            && report["warnings"].is_array()
    );
    let names = report["summary"]["clusters"][0]["members"][0]["central"]
        .as_array()
        .unwrap();
    assert!(
        ["=1+1", "<b>", "a\"b"]
            .iter()
            .all(|&name| names.contains(&name.into()))
    );
}

#[test]
fn a_failed_run_names_the_cure_and_replaces_nothing() {
    let desk = Desk::new();
    let cases = [
        ("spectral bad.csv -o old.csv", 1, "--skip-bad-weights"),
        ("spectral six.csv -k 9 -o old.csv", 1, "-k is 9"),
        ("multiview six.csv -k 2 -o old.csv", 1, "--view"),
        ("spectral six.csv -o old.csv --plot p.png", 2, "svg"),
        (
            "spectral six.csv -o old.csv --plot nowhere/p.svg",
            1,
            "nowhere",
        ),
        ("spectral old.csv -o old.csv", 2, "overwrite"),
        (
            "spectral six.csv --nodes old.csv -o old.csv",
            2,
            "overwrite",
        ),
        ("relational . -k 2 -o schema.toml", 2, "overwrite"),
        ("spectral six.csv --delimiter 1", 1, "--delimiter"),
        ("signed signs.csv -o old.csv", 2, "-k"),
    ];
    for (command, status, cure) in cases {
        assert!(desk.run(command, status)[1].contains(cure), "{command}");
        assert_eq!(
            (
                &*desk.read("old.csv"),
                desk.0.path().read_dir().unwrap().count()
            ),
            ("precious", FILES.len())
        );
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (desk, (reader, writer)) = (Desk::new(), std::io::pipe().unwrap());
    drop(reader);
    let output = desk
        .command("spectral six.csv -k 2")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}
