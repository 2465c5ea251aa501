use netfold_model::net::ArcKind;
use netfold_model::{Atom, Event, Linear, Net, NetBuilder, PlaceId, Semantics, TransitionId};
use netfold_tester::for_all;
use netfold_tester::proptest::{collection::vec, prelude::any, sample::Index, sample::select};

use super::*;

/// Places p, s, q, r and two awkward ones; `high` outranks `low`.
fn net() -> Net {
    let mut builder = NetBuilder::new("");
    for name in ["p", "s", "q", "r", "after", "a \"b\"", "F"] {
        builder.place(name, 0);
    }
    let (low, high) = (builder.transition("low"), builder.transition("high"));
    builder.arc(ArcKind::Input, PlaceId(0), low, 2);
    builder.outrank(high, low);
    builder.build().unwrap()
}

fn with_reader<T>(read: impl FnOnce(Reader) -> T) -> T {
    let net = net();
    let directory = Directory::new(&net);
    read(Reader::new(&directory, &Counts::new(&net, &directory)))
}

fn read(text: &str) -> Result<Stated, Diagnostic> {
    with_reader(|reader| reader.property(&Source::new("", text)))
}

fn query(text: &str) -> Query {
    read(text).unwrap_or_else(|error| panic!("{}", error.render(false))).property.query
}

#[test]
fn operators_bind_as_documented() {
    for (text, bracketed) in [
        ("F !p >= 1", "F (!(p >= 1))"),
        ("G p U q && r || s -> p -> q", "((((G p) U q) && r) || s) -> (p -> q)"),
        ("p U q R r W s", "p U (q R (r W s))"),
        ("F p -> q <-> r", "((F p) -> q) <-> r"),
        ("EF 2*(p - q) + 1 > r*3 - -s", "EF !(2*p - 2*q - 3*r - s <= -1)"),
        ("EF p - q - r < 1", "EF p <= q + r"),
        ("[] <> p", "A G F p >= 1"),
        ("A[p U q]", "A(p U q)"),
        ("EF after > \"a \\\"b\\\"\" + \"F\"", "EF (after - \"F\" > \"a \\\"b\\\"\")"),
    ] {
        assert_eq!(query(text), query(bracketed), "{text}");
    }
}

#[test]
fn comparisons_mean_what_they_say() {
    let net = net();
    for (symbol, truths) in
        [("<", "100"), ("<=", "110"), ("==", "010"), ("!=", "101"), (">=", "011"), (">", "001")]
    {
        let Query::Reachable(body) = query(&format!("EF 2*p + 1 {symbol} q")) else { panic!() };
        let holds = |p| if net.satisfies(&vec![p, 0, 3, 0, 0, 0, 0], &body).unwrap() { '1' } else { '0' };
        assert_eq!((0..3).map(holds).collect::<String>(), truths, "{symbol}");
    }
}

#[test]
fn queries_are_sorted() {
    let fireable = |t| Query::Reachable(Formula::Atom(Atom::Fireable(vec![TransitionId(t)])));
    assert_eq!(query("EF fireable(low)"), fireable(0));
    assert_eq!(query("EF enabled(high)"), fireable(1));
    assert_eq!(query("EF enabled(low)"), Query::Reachable(net().enabling_condition(TransitionId(0))));
    assert_eq!(query("!EF deadlock"), query("G !deadlock"));
    assert_eq!(
        query("bound(p + 2*s)"),
        Query::Bound(Linear::new([(PlaceId(0), 1), (PlaceId(1), 2)]).unwrap())
    );
    for text in ["AG EF p", "A(p W q)", "E(p R AX q)", "p -> AX q"] {
        assert!(matches!(query(text), Query::Ctl(_)), "{text}");
    }
    for text in ["G F p", "X p", "AG (p -> F q)", "A(p R F q)"] {
        assert!(matches!(query(text), Query::Ltl(_)), "{text}");
    }
}

#[test]
fn errors_point_at_their_cause() {
    for (text, column, words) in [
        ("p >= 1", 1, "`EF (p >= 1)`"),
        ("AG EF F p", 7, "mixes the logics"),
        ("EF E p", 4, "right before"),
        ("EF aftr > 1", 4, "did you mean `after`"),
        ("EF low", 4, "enabled(low)"),
        ("EF F >= 1", 6, "double quotes"),
        ("GF p", 4, "spaces between"),
        ("EF p * q > 1", 6, "multiplied"),
        ("EF 1 < p < 3", 10, "do not chain"),
        ("EF (p", 6, "expected `)`"),
        ("EF \"p", 4, "closing quote"),
        ("EF 18446744073709551615 * p > 1", 25, "too large"),
        ("EF bound(p) > 1", 4, "a number or a place"),
        ("never", 6, "lacks a condition"),
        ("never EF p", 7, "cannot hold CTL"),
        ("p leads to x", 12, "no place `x`"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.render(false).contains(words), "{}", error.render(false));
        assert_eq!(error.location.unwrap().column, column, "{text}");
    }
}

#[test]
fn size_and_depth_are_limited() {
    let message = |text: String| read(&text).unwrap_err().message;
    assert!(message("(".repeat(100_000)).contains("levels deep"));
    assert!(message("F ".repeat(100_000)).contains("levels deep"));
    assert!(message("p U ".repeat(100_000)).contains("levels deep"));
    assert!(message("F p <-> ".repeat(40) + "p").contains("spelt out"));
    assert!(read(&("X ".repeat(400) + "p")).is_ok());
    assert!(read(&format!("EF {}p > {}1", "p && ".repeat(50_000), "q + ".repeat(50_000))).is_ok());
}

#[test]
fn no_text_panics() {
    let words = "p low fl enabled bound ( ) ; , \" é ' 1 - * <= ! && U A EF G never after until leads to : = fluent fltl # \n \r";
    for_all(3000, vec(select(words.split(' ').collect::<Vec<_>>()), 0..9), |words| {
        for separator in [" ", ""] {
            let result = with_reader(|mut reader| reader.file(&Source::new("", words.join(separator))));
            assert!(result.map_or_else(|error| !error.to_string().is_empty(), |read| !read.is_empty()));
        }
    });
}

#[test]
fn files_hold_names_comments_and_fluents() {
    let text = "# heading\r\n\r\nfluent busy = fl(low; high; 1)\r\nsafe-1: AG (p <= 1 &&\r\nq <= 1); // why\r\n\
                \"is # served\": p leads to\r\n    s\r\nEF deadlock # at last\r\nfltl always busy\r\n";
    let stated = with_reader(|mut reader| reader.file(&Source::new("", text))).unwrap();
    let names: Vec<_> = stated.iter().map(|stated| stated.property.name.as_str()).collect();
    assert_eq!(names, ["safe-1", "is # served", "EF deadlock", "always busy"]);
    assert_eq!(stated[1].meaning.as_deref(), Some("G (p -> F s)"));
    let busy = Event::Fluent {
        initiating: vec![TransitionId(0)],
        terminating: vec![TransitionId(1)],
        initially: true,
    };
    assert_eq!(stated[3].property.query, Query::FluentLtl(Formula::Globally(Box::new(Formula::Atom(busy)))));

    let wrong = "EF x\nfltl fl(low; low; 0)\nfluent low = fl(;;0)\nfltl G p > 1\nfltl fl(;high;1)";
    let InputError(errors) = with_reader(|mut reader| reader.file(&Source::new("", wrong))).unwrap_err();
    assert_eq!(
        errors.iter().map(|error| error.location.as_ref().unwrap().line).collect::<Vec<_>>(),
        [1, 2, 3, 4]
    );
}

/// An infinite word: bit i of a letter says whether place i is marked.
struct Lasso {
    letters: Vec<u8>,
    loop_start: usize,
}

impl Lasso {
    fn has(&self, place: usize, position: usize) -> bool {
        let period = self.letters.len() - self.loop_start;
        let at = position.min(self.loop_start) + position.saturating_sub(self.loop_start) % period;
        self.letters[at] >> place & 1 == 1
    }

    /// Positions that show every suffix from here on.
    fn ahead(&self, from: usize) -> Span {
        from..from + self.letters.len()
    }

    fn satisfies(&self, formula: &Formula, at: usize) -> bool {
        match formula {
            Formula::Atom(Atom::AtMost(sum, limit)) => {
                sum.value(|p| self.has(p.index(), at).into()) <= *limit
            }
            Formula::Not(a) => !self.satisfies(a, at),
            Formula::And(parts) => parts.iter().all(|part| self.satisfies(part, at)),
            Formula::Or(parts) => parts.iter().any(|part| self.satisfies(part, at)),
            Formula::Finally(a) => self.ahead(at).any(|later| self.satisfies(a, later)),
            Formula::Globally(a) => self.ahead(at).all(|later| self.satisfies(a, later)),
            Formula::Until(a, b) => (self.ahead(at).find(|&later| self.satisfies(b, later)))
                .is_some_and(|end| (at..end).all(|between| self.satisfies(a, between))),
            other => panic!("no pattern has {other:?}"),
        }
    }

    /// The stretches that a scope selects, each with its start and, unless it is endless, its end.
    fn stretches(&self, scope: &str) -> Vec<(usize, Option<usize>)> {
        let close = |start| (start, self.ahead(start).find(|&at| self.has(3, at)));
        let opened = self.ahead(0).filter(|&at| self.has(2, at));
        match scope {
            "" => vec![(0, None)],
            "before r" => Some(close(0)).into_iter().filter(|stretch| stretch.1.is_some()).collect(),
            "after q" => opened.take(1).map(|start| (start, None)).collect(),
            "between q and r" => opened.map(close).filter(|&(start, end)| end > Some(start)).collect(),
            _ => opened.map(close).filter(|&(start, end)| end != Some(start)).collect(),
        }
    }

    fn meets(&self, demand: &str, scope: &str) -> bool {
        self.stretches(scope).into_iter().all(|(start, end)| {
            let rest = |from| from..end.unwrap_or(self.ahead(from).end);
            let mut subjects = rest(start).filter(|&at| self.has(0, at));
            match demand {
                "never p" => subjects.count() == 0,
                "always p" => subjects.count() == rest(start).len(),
                // `before r` is the one scope whose stretch counts even when it is empty.
                "eventually p" => subjects.count() > 0,
                "s precedes p" => subjects.all(|at| (start..=at).any(|earlier| self.has(1, earlier))),
                _ => subjects.all(|at| rest(at).any(|later| self.has(1, later))),
            }
        })
    }
}

#[test]
fn patterns_have_their_meaning() {
    for demand in ["never p", "always p", "eventually p", "s precedes p", "p leads to s", "s responds to p"] {
        for scope in ["", "before r", "after q", "between q and r", "after q until r"] {
            let stated = read(&format!("{demand} {scope}")).unwrap();
            assert_eq!(query(&stated.meaning.unwrap()), stated.property.query);
            let formula = match stated.property.query {
                Query::Invariant(body) => Formula::Globally(Box::new(body)),
                Query::Ltl(formula) => formula,
                other => panic!("{other:?}"),
            };
            for_all(500, (vec(0..16u8, 1..6), any::<Index>()), |(letters, start)| {
                let word = Lasso { loop_start: start.index(letters.len()), letters };
                assert_eq!(word.satisfies(&formula, 0), word.meets(demand, scope), "{demand} {scope}");
            });
        }
    }
}

#[test]
fn a_pattern_shows_its_operands_as_written() {
    let meaning = read("after > 1 leads to enabled(high) after (q || r)").unwrap().meaning;
    assert_eq!(meaning.unwrap(), "G ((q || r) -> G ((after > 1) -> F enabled(high)))");
}
