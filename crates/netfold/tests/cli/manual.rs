//! The manual's commands, run as they are written.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use crate::harness::{Folder, Run, example};

fn page(name: &str) -> String {
    std::fs::read_to_string(example(&format!("../docs/{name}"))).unwrap()
}

/// Runs a line in the shell, with both of its outputs in order.
fn shell(folder: &Folder, line: &str) -> Run {
    let binaries = Path::new(env!("CARGO_BIN_EXE_netfold")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(folder.path(""));
    command.env("PATH", path).env("NO_COLOR", "1").output().unwrap().into()
}

/// A line `…` stands for any lines.
fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["…", rest @ ..] => (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..])),
        [line, rest @ ..] => printed.first() == Some(line) && matches(rest, &printed[1..]),
    }
}

#[test]
fn the_tutorial_and_the_pages_for_newcomers_show_what_their_commands_print() {
    for name in ["tutorial.md", "from-maria.md", "from-cunf.md", "from-hips.md"] {
        let (folder, text, mut commands) = (Folder::with(&[]), page(name), 0);
        std::os::unix::fs::symlink(example(""), folder.path("examples")).unwrap();
        let pieces: Vec<_> = text.split("```").collect();
        for pair in pieces.chunks_exact(2) {
            let (before, (kind, block)) = (pair[0], pair[1].split_once('\n').unwrap());
            if let Some((_, file)) =
                before.trim_end().strip_suffix("`:").and_then(|rest| rest.rsplit_once('`'))
            {
                std::fs::write(folder.path(file), block).unwrap();
            }
            for exchange in format!("\n{block}").split("\n$ ").skip(1).filter(|_| kind == "console") {
                let lines: Vec<_> = exchange.lines().collect();
                let run = shell(&folder, lines[0]);
                let printed: Vec<_> = run.out.lines().collect();
                assert!(
                    run.status < 2 && matches(&lines[1..], &printed),
                    "{name}: {}\n{}",
                    lines[0],
                    run.out
                );
                commands += 1;
            }
        }
        assert!(commands >= 2, "{name}");
    }
}

#[test]
fn each_command_works_on_each_kind_of_model_or_says_why_not() {
    let text = page("models.md");
    let cells = |line: &'_ str| {
        line.trim_matches('|')
            .split('|')
            .map(|cell| cell.trim().trim_matches('`').to_owned())
            .collect::<Vec<_>>()
    };
    let rows: Vec<_> = text.lines().filter(|line| line.starts_with("| ")).map(cells).collect();
    let (table, reasons) = rows.split_at(rows.iter().position(|row| row[0] == "Reason").unwrap());
    assert_eq!((table[0].len(), table.len()), (8, 19));
    for (column, heading) in table[0].iter().enumerate().skip(1) {
        let folder = Folder::with(&[]);
        let model = example(heading.split_once("../examples/").unwrap().1.trim_end_matches(')'));
        for row in &table[1..] {
            let (command, rest) = row[0].split_once(' ').unwrap_or((&row[0], ""));
            let run = shell(&folder, &format!("netfold {command} '{model}' {rest}"));
            let is_right = match reasons.iter().find(|reason| reason[0] == row[column]) {
                Some(reason) => matches!(run.status, 2 | 3) && run.out.contains(&reason[1]),
                None => row[column] == "yes" && run.status < 2,
            };
            assert!(is_right, "{} on {model} gives {}:\n{}", row[0], run.status, run.out);
        }
    }
}
