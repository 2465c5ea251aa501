//! One fuzzer for all parsers; `FUZZ_TARGET` names the one to run.

#![no_main]

use std::sync::LazyLock;

use netfold::{Format, LoadOptions, Model, Net, PropertySource, ReadOptions, Source};
use netfold_formats::picture::{Drawing, Picture};
use netfold_formats::{Contents, read, read_properties, write};
use netfold_languages::property::{Counts, Reader};
use netfold_languages::{cunf, pn};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set"));
static PLAIN: LazyLock<Model> = LazyLock::new(|| model("a.net", "pl p (2) tr t p -> q tr u q -> p"));
static TYPED: LazyLock<Model> = LazyLock::new(|| model("a.pn", include_str!("../seeds/pn.pn")));

fn model(name: &str, text: &str) -> Model {
    Model::read(name, text.into(), &LoadOptions::default()).expect("the model is right")
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = Source::decode("input", bytes);
    let text = || PropertySource::Text(source.text.clone());
    match TARGET.as_str() {
        // The fuzzer must not wander through the machine's files.
        "pn" | "pn-property" if source.text.contains("include") => {}
        "pn" => show(pn::read(source, &pn::Options::default())),
        "pn-property" => show(TYPED.properties(&[text()])),
        "property" => {
            let names = PLAIN.directory();
            let dialect = Counts::new(PLAIN.as_net().expect("it is a net"), &names);
            show(Reader::new(&names, &dialect).file(&source));
        }
        "fluent" => show(PLAIN.properties(&[PropertySource::Fluent(source.text.clone())])),
        "contest" => show(read_properties(&source, &PLAIN.directory()).map_err(netfold::Error::from)),
        "cunf" => show(cunf::read(&source, &PLAIN.directory()).map_err(netfold::Error::from)),
        "trace" => {
            for model in [&*PLAIN, &*TYPED] {
                show(model.read_traces(&source).map(|runs| runs.iter().map(|run| model.story(&run.trace)).collect::<Vec<_>>()));
            }
        }
        "symmetric" => show(netfold_formats::symmetric::read(&source, &ReadOptions::default()).map_err(netfold::Error::from)),
        format => {
            let options = ReadOptions { format: Some(format.parse().expect("a target")), ..ReadOptions::default() };
            match read("input", bytes.to_vec(), &options).map(|reading| reading.contents) {
                Ok(Contents::Net(net)) => write_and_draw(&net, bytes.len()),
                other => show(other.map_err(netfold::Error::from)),
            }
        }
    }
});

/// An error must also be printable.
fn show<T>(result: Result<T, impl ToString>) {
    std::hint::black_box(result.err().map(|error| error.to_string()));
}

/// Does one of the things that can follow reading, so that most time stays with the reader.
fn write_and_draw(net: &Net, choice: usize) {
    match [Format::Pnml, Format::Tina, Format::Lola, Format::Pep, Format::Apt].get(choice % 6) {
        None => drop(Drawing::of_net(net).render(Picture::Svg)),
        Some(&format) => {
            let Ok(written) = write(net, format) else { return };
            match read("output", written.text.into(), &ReadOptions::default()).map(|reading| reading.contents) {
                Ok(Contents::Net(back)) => assert_eq!(back.transitions().len(), net.transitions().len()),
                other => panic!("{format} does not read back: {other:?}"),
            }
        }
    }
}
