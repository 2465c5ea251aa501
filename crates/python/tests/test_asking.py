"""Loading, building, asking and reading the answers."""

import math
import pickle
from xml.etree import ElementTree

import netfold
import pytest

STOVE = "pl fuel (2)\ntr burn fuel -> ash"


def test_a_deadlock_comes_with_its_trace():
    model = netfold.load("example:philosophers.net")
    answer = model.ask("AG !deadlock")
    assert not answer and answer.holds is False
    assert sorted(step.transition for step in answer.trace) == ["take_left1", "take_left2", "take_left3"]
    assert (answer.trace.ending, answer.trace.marking) == ("dead", {"waiting1": 1, "waiting2": 1, "waiting3": 1})
    assert model.replay(answer.trace).valid


def test_a_report_is_read_by_position_or_name():
    model = netfold.read(STOVE + "\ntr never ash*3 ->")
    report = model.check()
    assert [answer.holds for answer in report] == [False, True, False] and not report
    assert report["no dead transitions"].transitions == ("never",)
    assert report[0].trace[0].changes == {"fuel": (2, 1), "ash": (0, 1)}
    assert model.check("EF (ash == 2)", "bound(ash)")


def test_bounds_are_numbers_and_no_conditions():
    assert netfold.read(f"pl p ({2**60})").ask("bound(p)").value == 2**60
    answer = netfold.read("tr make -> p").ask("bound(p)")
    assert (answer.value, answer.holds, answer.trace.ending) == (math.inf, None, "pump")
    with pytest.raises(TypeError):
        bool(answer)


def test_fairness_and_property_files(tmp_path):
    model = netfold.read("pl a (1)\ntr spin a -> a\ntr leave a -> b")
    lasso = model.ask("F b").trace
    assert (lasso.ending, lasso[lasso.repeats_from].transition) == ("loop", "spin")
    assert model.ask("F b", weakly_fair="leave")
    (tmp_path / "asked").write_text("EF b\nAG a\n")
    assert [answer.holds for answer in model.check(files=tmp_path / "asked")] == [True, False]


@pytest.mark.parametrize("example", netfold.examples(), ids=lambda example: example.name)
def test_each_example_is_checked_and_shown(example):
    model = netfold.load(f"example:{example.name}")
    report = model.check(timeout=0.3)
    assert report[0].property in repr(report)
    ElementTree.fromstring(f"<div>{report._repr_html_()}</div>")
    assert all(model.replay(answer.trace) for answer in report if answer.trace)


def test_options_reach_the_readers():
    assert netfold.load("example:peterson.prog").check()
    assert not netfold.load("example:peterson.prog", memory_model="tso").check()
    counter = "place p unsigned: 0; trans up in { place p: x; } out { place p: x + 1; } gate x < N;"
    model = netfold.read(counter, "pn", define={"N": 4})
    assert model.states().states == 5
    assert model.ask("AG !deadlock").trace[3].binding == {"x": "3"}


def test_the_models_own_assertions_are_reported():
    model = netfold.read("place p unsigned (0..2): 0; trans up in { place p: x; } out { place p: x + 1; };", "pn")
    (finding,) = model.check().findings
    assert (finding.kind, len(finding.trace)) == ("error", 2)
    assert model.states().findings[0].message == finding.message


def test_a_text_is_read_whatever_encoding_it_declares():
    text = netfold.read("pl {é} (1)").convert("pnml").replace("UTF-8", "ISO-8859-1")
    assert "ISO-8859-1" in text
    assert netfold.read(text).places == netfold.read(text.encode("latin-1")).places == ("é",)


def test_errors_have_positions(tmp_path):
    with pytest.raises(netfold.InputError, match="did you mean `fuel`") as caught:
        netfold.read(STOVE).ask("EF fual")
    assert (caught.value.line, caught.value.column) == (1, 4)
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics == caught.value.diagnostics
    (tmp_path / "bad.net").write_text("pl a (1)\npl b (x)")
    with pytest.raises(ValueError) as caught:
        netfold.load(tmp_path / "bad.net")
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "bad.net"), 2)
    with pytest.raises(FileNotFoundError):
        netfold.load(tmp_path / "none.net")
    with pytest.raises(netfold.InputError, match="choose from auto"):
        netfold.read(STOVE).states(engine="fast")


def test_warnings_point_at_the_callers_line():
    with pytest.warns(netfold.ModelWarning, match="only of the initial marking") as caught:
        netfold.read(STOVE).ask("EF ash && fuel")
    assert caught[0].filename == __file__


def test_a_built_net_follows_the_firing_rule():
    net = netfold.Net()
    a, b, c, key = net.place("a", 4), net.place("b", capacity=1), net.place("c"), net.place("key", 1)
    net.transition("pair", {a: 2}, b, reads=key, priority=1)
    net.transition("flush", b, [c, c], resets=a)
    net.transition("lock", key, inhibitors=[a, b])
    trace = net.build().ask("AG !deadlock").trace
    assert ([step.transition for step in trace], trace.marking) == (["pair", "flush", "lock"], {"c": 2})


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda net: net.place("p"), "already"),
        (lambda net: net.place("q", -1), "-1 is no integer"),
        (lambda net: net.place("q", 2, capacity=1), "over its capacity"),
        (lambda net: net.transition("t", {"p": 1.5}), "1.5 is no integer"),
        (lambda net: net.transition("t", "q"), "in transition `t`: there is no place `q`"),
        (lambda net: net.transition("t", rate=math.nan), "positive rate"),
        (lambda net: net.transition("t", interval=(2, 1)), "earliest <= latest"),
        (lambda net: net.final("q"), "in a final marking"),
    ],
)
def test_a_wrong_net_is_refused(mistake, message):
    net = netfold.Net()
    net.place("p")
    with pytest.raises(netfold.InputError, match=message):
        mistake(net)
        net.build()


def test_names_stay_text_in_a_notebook():
    name, net = "<script>&'\"</script>", netfold.Net()
    net.transition(name, net.place(name, 1))
    answer = net.build().ask("AG !deadlock")
    for markup in net._repr_svg_(), answer.trace.svg(), f"<div>{answer._repr_html_()}</div>":
        assert name in "".join(ElementTree.fromstring(markup).itertext())


def test_large_things_are_shown_briefly():
    wide = netfold.read("".join(f"pl p{at} (1)\n" for at in range(5000)))
    assert wide._repr_svg_() is None and "5,000 places" in repr(wide)
    trace = netfold.read("pl p (5000)\ntr t p ->").ask("AG !deadlock").trace
    assert "4,940 more steps" in repr(trace) and "5000. t: p 1 → 0" in repr(trace)
    assert len(trace._repr_html_()) < 30_000 and len(trace.steps) == 5000
