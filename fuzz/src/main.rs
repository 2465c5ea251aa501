//! One fuzzer for all parsers; `FUZZ_TARGET` names the one to run.

#![no_main]

use std::sync::LazyLock;

use netfold_formats::hierarchy::Saved;
use netfold_formats::picture::{Drawing, Picture};
use netfold_formats::{Contents, Format, ReadOptions, read, read_properties, symmetric, write};
use netfold_languages::prog::{Lowering, Storage};
use netfold_languages::property::{Counts, Reader};
use netfold_languages::{cunf, pn, prog};
use netfold_model::{Directory, InputError, Net, Source};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set"));
static PLAIN: LazyLock<Net> = LazyLock::new(|| net("pl p (2) tr t p -> q tr u q -> p".to_owned()));
static TYPED: LazyLock<pn::Program> = LazyLock::new(|| {
    let source = Source::new("pn.pn", include_str!("../seeds/pn.pn"));
    pn::read(source, &pn::Options::default()).unwrap_or_else(|error| panic!("{error}"))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (source, names) = (Source::decode("input", bytes), Directory::new(&*PLAIN));
    let counts = Counts::new(&*PLAIN, &names);
    match TARGET.as_str() {
        // The fuzzer must not wander through the machine's files.
        "pn" | "pn-property" if source.text.contains("include") => {}
        "pn" => show(pn::read(source, &pn::Options::default())),
        "pn-property" => show(Reader::new(&Directory::new(&*TYPED.net), &*TYPED).file(&source)),
        "property" => show(Reader::new(&names, &counts).file(&source)),
        "fluent" => show(Reader::new(&names, &counts).fluent_property(&source)),
        "contest" => show(read_properties(&source, &names)),
        "cunf" => show(cunf::read(&source, &names)),
        "symmetric" => show(symmetric::read(&source, &ReadOptions::default())),
        "prog" => show(prog::read(source).map(|program| lower(&program, bytes.len()))),
        "hierarchy" => show(
            read("input.pnml", bytes.to_vec(), &ReadOptions::default())
                .map(|reading| save_again(&reading.saved)),
        ),
        #[cfg(feature = "trace")]
        "trace" => {
            for model in [netfold::Model::from(PLAIN.clone()), netfold::Model::from((*TYPED.net).clone())] {
                for run in model.read_traces(&source).unwrap_or_default() {
                    drop(model.story(&run.trace));
                }
            }
        }
        format => {
            let options =
                ReadOptions { format: Some(format.parse().expect("a target")), ..Default::default() };
            match read("input", bytes.to_vec(), &options).map(|reading| reading.contents) {
                Ok(Contents::Net(net)) => write_or_draw(&net, bytes.len()),
                other => show(other),
            }
        }
    }
});

/// An error must also be printable.
fn show<T>(result: Result<T, impl Into<InputError>>) {
    std::hint::black_box(result.err().map(|error| error.into().to_string()));
}

/// Reads a text that must be a net.
fn net(text: String) -> Net {
    match read("output", text.into(), &ReadOptions::default()).map(|reading| reading.contents) {
        Ok(Contents::Net(net)) => net,
        other => panic!("this does not read back: {other:?}"),
    }
}

/// Does one of the things that can follow reading, so that most time stays with the reader.
fn write_or_draw(original: &Net, choice: usize) {
    match [Format::Pnml, Format::Tina, Format::Lola, Format::Pep, Format::Apt].get(choice % 6) {
        None => drop(Drawing::of_net(original).render(Picture::Svg)),
        Some(&format) => {
            if let Ok(written) = write(original, format) {
                assert_eq!(net(written.text).transitions().len(), original.transitions().len());
            }
        }
    }
}

/// Makes one of a program's nets.
fn lower(program: &prog::Program, choice: usize) {
    let storage = [Storage::Direct, Storage::Buffered(2), Storage::Durable][choice % 3];
    drop(program.lower(Lowering { storage, is_condensed: choice.is_multiple_of(2), shows_waiting: true }));
}

/// Pages that were read are written, and finished ones must read back as their flat net.
fn save_again(saved: &Saved) {
    if let Some(pages) = &saved.hierarchy
        && let Ok(text) = pages.to_pnml()
        && saved.errors.is_empty()
    {
        assert_eq!(net(text).transitions().len(), pages.flatten().net.transitions().len());
    }
}
