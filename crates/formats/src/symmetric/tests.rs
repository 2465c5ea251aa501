use netfold_model::Semantics;
use netfold_tester::Graph;

use super::*;

/// XML for a term in prefix notation: `add(x,#a)`, where `x` is a variable, `#a` a constant and `2` a number.
fn term(text: &mut &str) -> String {
    let (word, rest) = text.split_at(text.find(['(', ',', ')']).unwrap_or(text.len()));
    *text = rest;
    let mut subterms = String::new();
    if text.starts_with('(') {
        while !text.starts_with(')') {
            *text = &text[1..];
            subterms += &format!("<subterm>{}</subterm>", term(text));
        }
        *text = &text[1..];
    }
    match word.split_at(1) {
        ("#", id) => format!("<useroperator declaration='{id}'>{subterms}</useroperator>"),
        ("*", sort) => format!("<all><usersort declaration='{sort}'/></all>"),
        ("@", _) => format!("<partitionelementof refpartition='P'>{subterms}</partitionelementof>"),
        _ if word.parse::<i64>().is_ok() => {
            format!("<numberconstant value='{word}'><natural/></numberconstant>")
        }
        (_, "") => format!("<variable refvariable='{word}'/>"),
        _ => format!("<{word}>{subterms}</{word}>"),
    }
}

fn label(name: &str, mut text: &str) -> String {
    let structure = (!text.is_empty()).then(|| format!("<structure>{}</structure>", term(&mut text)));
    format!("<{name}><text/>{}</{name}>", structure.unwrap_or_default())
}

fn document(page: &str) -> Result<TypedNet> {
    let text = format!(
        "<pnml><net id='n' type='symmetricnet'><page id='g'>{page}</page><declaration><structure><declarations>
        <namedsort id='CN'><productsort><usersort declaration='C'/><usersort declaration='N'/></productsort></namedsort>
        <namedsort id='C'><cyclicenumeration>
          <feconstant id='a' name='a'/><feconstant id='b' name='b'/><feconstant id='c' name='c'/>
        </cyclicenumeration></namedsort>
        <namedsort id='N'><finiteintrange start='1' end='2'/></namedsort>
        <partition id='P'><usersort declaration='C'/>
          <partitionelement id='low'><useroperator declaration='a'/><useroperator declaration='c'/></partitionelement>
          <partitionelement id='high'><useroperator declaration='b'/></partitionelement>
        </partition>
        <namedoperator id='twice'>
          <parameter><variabledecl id='z'><usersort declaration='C'/></variabledecl></parameter><def>{}</def>
        </namedoperator>
        <namedoperator id='loop'><def><useroperator declaration='loop'/></def></namedoperator>
        <variabledecl id='x'><usersort declaration='C'/></variabledecl>
        <variabledecl id='y'><usersort declaration='C'/></variabledecl>
        <variabledecl id='n'><usersort declaration='N'/></variabledecl>
        </declarations></structure></declaration></net></pnml>",
        term(&mut "add(z,z)")
    );
    read(&Source::new("", text), &ReadOptions::default()).map(|read| read.0)
}

fn place(id: &str, sort: &str, marking: &str) -> String {
    let sort = format!("<type><structure><usersort declaration='{sort}'/></structure></type>");
    format!("<place id='{id}'>{sort}{}</place>", label("hlinitialMarking", marking))
}

fn arc(source: &str, target: &str, tokens: &str) -> String {
    format!("<arc id='' source='{source}' target='{target}'>{}</arc>", label("hlinscription", tokens))
}

#[test]
fn markings_have_their_value() {
    for (sort, text, tokens) in [
        ("C", "add(numberof(2,*C),numberof(#a),numberof(0,#b))", "3#a,2#b,2#c"),
        ("C", "subtract(*C,#twice(#a),#b)", "c"),
        ("C", "scalarproduct(addition(1,mod(7,5)),successor(#c),predecessor(#c))", "3#a,3#b"),
        ("C", "tuple(#low)", "a,c"),
        ("P", "add(#low,@(#b),@(#c))", "2#low,high"),
        ("CN", "tuple(subtract(*C,#b),add(1,numberof(2,2)))", "{a,1},{c,1},2#{a,2},2#{c,2}"),
        ("N", "add(cardinalityof(add(*C,#b),#b),cardinality(#high))", "1,2"),
    ] {
        let net = document(&place("p", sort, text)).unwrap();
        assert_eq!(net.show_tokens(&net.initial(), PlaceId(0)), tokens, "{text}");
    }
}

#[test]
fn conditions_select_bindings() {
    for (condition, bindings) in [
        ("and(lessthan(x,y),inequality(y,#b))", "ac bc"),
        ("imply(greaterthanorequal(x,#b),not(equality(x,x)))", "a"),
        ("or(equality(x,#high),gtp(@(x),#high))", "b"),
        ("equality(tuple(x,n),tuple(#c,2))", "c2"),
        ("contains(subtract(*C,x),add(#a,#b))", "c"),
        ("equality(add(x,y),add(#a,#b))", "ab ba"),
        ("leq(mult(n,n),div(subtraction(9,2),2))", "1"),
    ] {
        let net =
            document(&format!("<transition id='t'>{}</transition>", label("condition", condition))).unwrap();
        let values = |step| net.show_binding(&step).into_iter().map(|pair| pair.1).collect::<String>();
        assert_eq!(net.steps(&net.initial()).into_iter().map(values).collect::<Vec<_>>().join(" "), bindings);
    }
}

#[test]
fn arcs_join_nodes_across_pages() {
    let page = [
        place("pairs", "CN", "*CN"),
        "<page id='inner'><referencePlace id='r' ref='pairs'/><transition id='t'/></page><place id='done'/>"
            .into(),
        arc("r", "t", "tuple(x,*N)"),
        arc("t", "done", ""),
    ];
    let net = document(&page.concat()).unwrap();
    let graph = Graph::explore(&net, 100).unwrap();
    assert_eq!((graph.markings.len(), graph.edge_count()), (8, 12));
    assert_eq!(net.tokens(&graph.markings[7], PlaceId(1)), 3);
}

#[test]
fn mistakes_are_named() {
    let transition = "<transition id='t'/>".to_owned();
    for (page, words) in [
        (place("p", "C", "x"), "cannot hold the variable `x`"),
        (place("p", "CN", "#a"), "of sort `C`"),
        (place("p", "N", "3"), "3 is outside"),
        (place("p", "CM", ""), "no sort `CM`"),
        (place("p", "C", "#loop"), "defined by itself"),
        (place("p", "C", "successor(*C)"), "is a multiset"),
        (place("p", "C", "successor(#a,#b)"), "cannot take 2"),
        (place("p", "C", "numberof(div(1,0),#a)"), "division by zero"),
        (place("p", "C", "stringconstant"), "does not understand"),
        (place("p", "C", &("#twice(".repeat(40) + "#a" + &")".repeat(40))), "spelt out"),
        (place("t", "C", "") + &transition, "used twice"),
        (place("p", "C", "") + &arc("p", "p", "x"), "a place and a transition"),
        (place("p", "C", "") + &transition + &arc("p", "t", ""), "needs an `<hlinscription>`"),
        (transition + "<referencePlace id='r' ref='r'/>" + &arc("r", "t", ""), "circle"),
        ("<place id='p'><hlinitialMarking><text>1'a</text></hlinitialMarking></place>".into(), "<structure>"),
    ] {
        let error = document(&page).unwrap_err();
        assert!(error.message.contains(words) && error.location.is_some(), "{}", error.message);
    }
}
