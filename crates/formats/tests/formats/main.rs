//! Readers, writers and pictures, on small files that each show one quirk.

mod files;
mod hierarchy;
mod pictures;
mod pnml;
mod properties;
mod text;
mod tools;
mod writers;

use netfold_formats::{Contents, ReadOptions, read};
use netfold_model::{Diagnostic, Net};

fn try_read(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Net, Diagnostic> {
    match read(name, bytes.as_ref().to_vec(), options)?.contents {
        Contents::Net(net) => Ok(net),
        other => panic!("expected a place/transition net, and got {other:?}"),
    }
}

#[track_caller]
fn net(name: &str, bytes: impl AsRef<[u8]>) -> Net {
    try_read(name, bytes, &ReadOptions::default()).unwrap_or_else(|error| panic!("{}", error.render(false)))
}

/// A net in brief: `p=2/5` is a place with two tokens and capacity 5. In `t: a*2 ?b !c ~d -> e`, `?` marks a
/// read arc, `!` an inhibitor arc and `~` a reset arc.
fn outline(net: &Net) -> String {
    let places = net.places().iter().map(|place| {
        let capacity = place.capacity.map(|limit| format!("/{limit}")).unwrap_or_default();
        format!("{}={}{capacity}", place.name.id, place.initial)
    });
    let mut parts = vec![places.collect::<Vec<_>>().join(" ")];
    for transition in net.transitions() {
        let list = |mark: &str, arcs: &[netfold_model::net::Arc]| -> String {
            let weight = |weight| if weight == 1 { String::new() } else { format!("*{weight}") };
            arcs.iter()
                .map(|arc| format!(" {mark}{}{}", net[arc.place].name.id, weight(arc.weight)))
                .collect()
        };
        let tests = list("?", &transition.reads) + &list("!", &transition.inhibitors);
        let resets: String =
            transition.resets.iter().map(|&place| format!(" ~{}", net[place].name.id)).collect();
        let (inputs, outputs) = (list("", &transition.inputs), list("", &transition.outputs));
        parts.push(format!("{}:{inputs}{tests}{resets} ->{outputs}", transition.name.id));
    }
    parts.join("; ")
}

#[track_caller]
fn reads_as(name: &str, text: &str, expected: &str) -> Net {
    let net = net(name, text);
    assert_eq!(outline(&net), expected);
    net
}

/// Checks that a file is refused with a position and a message that has these words.
#[track_caller]
fn refuses(name: &str, bytes: impl AsRef<[u8]>, words: &str) -> Diagnostic {
    let error = try_read(name, bytes, &ReadOptions::default()).expect_err("the file should be refused");
    assert!(error.message.contains(words), "{}", error.render(false));
    assert!(error.location.is_some(), "{}", error.render(false));
    error
}

/// A PNML file with this in its net.
fn pnml(body: &str) -> String {
    format!("<pnml><net id='n' type='http://www.pnml.org/version-2009/grammar/ptnet'>{body}</net></pnml>")
}

/// The pairs of a higher and a lower transition.
fn ranking(net: &Net) -> Vec<String> {
    let pairs = net
        .transition_ids()
        .flat_map(|low| net.priorities().above(low).into_iter().map(move |high| (high, low)));
    pairs.map(|(high, low)| format!("{}>{}", net[high].name.id, net[low].name.id)).collect()
}
