use std::io::Write;

use netfold_formats::{AtomicFile, Contents, Format, ReadOptions, read, write_atomically};

use crate::{net, pnml, refuses, text, tools};

fn samples() -> [(&'static str, String); 11] {
    [
        ("pnml", pnml("\n<place id='café'><initialMarking>\n<text>\n1\n</text></initialMarking></place>\n")),
        ("tapaal", tools::TAPAAL.into()),
        ("greatspn", tools::GREATSPN.into()),
        ("snoopy", tools::SNOOPY.into()),
        ("hips", tools::HIPS.into()),
        ("tina", text::TINA.into()),
        ("ndr", text::DRAWING.into()),
        ("lola", text::LOLA.into()),
        ("pep", text::PEP.into()),
        ("apt", text::APT.into()),
        ("stg", text::STG.into()),
    ]
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for (format, text) in samples() {
        let name = if format == "ndr" { "a.ndr" } else { "a" };
        assert_eq!(
            read(name, text.clone().into(), &ReadOptions::default()).unwrap().format.to_string(),
            format
        );
        let marked = format!("\u{feff}{text}");
        let latin = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
        let mut variants: Vec<Vec<u8>> = vec![
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            format!("\n{}", text.replace('\n', " \t\n\n  ")).into(),
            text.trim_end().into(),
        ];
        if text.starts_with('<') {
            variants.push(latin(&format!("<?xml version='1.0' encoding='ISO-8859-1'?>{text}")));
        }
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(net(name, variant), net(name, &text), "{format}, variant {index}");
        }
        refuses(name, latin(&text), "encoding");
    }
}

#[test]
fn no_part_of_a_file_makes_a_reader_panic() {
    for (format, text) in samples() {
        let options = ReadOptions { format: format.parse().ok(), ..ReadOptions::default() };
        for (cut, c) in text.char_indices() {
            for damaged in
                [text[..cut].to_owned(), format!("{}{}", &text[..cut], &text[cut + c.len_utf8()..])]
            {
                if let Err(error) = read("a", damaged.into(), &options) {
                    assert!(error.render(false).contains("--> a:"), "{format}: {}", error.message);
                }
            }
        }
    }
}

#[test]
fn content_decides_between_formats_that_share_an_extension() {
    let maria = read("a.pn", "place p bool;".into(), &ReadOptions::default()).unwrap();
    assert!(matches!(maria.contents, Contents::Maria(_)));
    let as_lola = ReadOptions { format: Some(Format::Lola), ..ReadOptions::default() };
    assert!(read("a.net", text::TINA.into(), &as_lola).unwrap_err().message.contains("`PLACE`"));
    assert!(
        read("a.txt", "hello".into(), &ReadOptions::default())
            .unwrap_err()
            .help
            .unwrap()
            .contains("--format")
    );
    refuses("a.net", " \n", "empty");
}

#[test]
fn an_unfinished_file_leaves_the_old_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("net.pnml");
    write_atomically(&path, "old").unwrap();
    AtomicFile::create(&path).unwrap().write_all(b"half").unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
    write_atomically(&path, "new").unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "new");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
