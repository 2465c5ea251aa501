//! Writing the coverability graphs.

use std::path::Path;

use netfold_explicit::coverability::{Coverability, DisplayGraph};
use netfold_formats::picture::{Drawing, Picture};
use netfold_model::Directory;

use super::{Analyzer, Count};
use crate::graph_file::escape_aldebaran;
use crate::{Error, write_atomically};

/// A graph that [`Analyzer::export`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoverGraph {
    /// The coverability graph, with ω.
    Plain,
    /// The extended coverability graph, with Nu, Nc and Nd.
    Extended,
}

impl Analyzer<'_> {
    /// Writes a coverability graph as `.aut`, `.dot`, `.svg` or `.tex`. That of a bounded net is its reachability
    /// graph.
    pub fn export(&self, kind: CoverGraph, path: &Path) -> Result<(), Error> {
        let picture = Picture::of_path(path);
        if picture.is_none() && !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("aut")) {
            return Err(Error::usage(format!(
                "{}: a graph's file ends in .aut, .dot, .svg or .tex",
                path.display()
            )));
        }
        self.model.require_untimed()?;
        let cover = Coverability::new(self.net, self.budget)?;
        let DisplayGraph { graph, nodes } =
            if kind == CoverGraph::Plain { cover.plain(self.budget) } else { cover.extended(self.budget) }?;
        let names = Directory::new(self.net);
        let edges = graph
            .nodes()
            .flat_map(|node| graph.edges(node).map(move |(label, target)| (node, label, target)));
        let edges = edges
            .map(|(source, label, target)| (source as usize, target as usize, names.show_transition(label)));
        let text = match picture {
            Some(picture) => {
                let labels = nodes.iter().map(|counts| marking_text(counts, &names));
                Drawing::of_graph(labels, edges).render(picture)?
            }
            None => {
                let lines = edges.map(|(source, target, label)| {
                    format!("({source}, \"{}\", {target})\n", escape_aldebaran(label))
                });
                format!("des (0, {}, {})\n", graph.edge_count(), graph.node_count())
                    + &lines.collect::<String>()
            }
        };
        write_atomically(path, text.as_bytes()).map_err(|error| Error::file("write", path, error))
    }
}

/// The marked places of a node, as in `p q*2 r*ω`.
pub fn marking_text(counts: &[Count], names: &Directory) -> String {
    let marked =
        netfold_model::PlaceId::all(counts.len()).zip(counts).filter(|entry| *entry.1 != Count::Finite(0));
    let words = marked.map(|(place, count)| match count {
        Count::Finite(1) => names.show_place(place).to_owned(),
        _ => format!("{}*{count}", names.show_place(place)),
    });
    words.reduce(|text, word| text + " " + &word).unwrap_or_else(|| "no tokens".to_owned())
}
