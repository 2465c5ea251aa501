"""The jobs beside `check`, and the manual's examples."""

import doctest
import math
from pathlib import Path

import netfold
import pytest

LAMP = "pl off (1)\ntr up off -> on\ntr down on -> off"


def test_states(tmp_path):
    space = netfold.read(LAMP).states(output=tmp_path / "lamp.aut")
    assert (space.states, space.edges, space.dead_states) == (2, 2, 0)
    assert (tmp_path / "lamp.aut").read_text().startswith("des")
    assert netfold.read("tr make -> p").states().states == math.inf
    switches = "".join(f"pl a{at} (1)\ntr t{at} a{at} -> b{at}\n" for at in range(100))
    assert netfold.read(switches).states(engine="symbolic").states == 2**100


def test_analyze():
    lamp = netfold.read(LAMP)
    report = lamp.analyze()
    assert (report["live"], report["states"], report["bounds"]) == (True, 2, {"off": 1, "on": 1})
    assert lamp.analyze("all")["p_semiflows"] == lamp.analyze("semiflows")["p_semiflows"] == [{"off": 1, "on": 1}]
    assert lamp.analyze(reach="on + off")["reachable:on + off"] is False


def test_soundness():
    assert netfold.read("pl i (1)\ntr t i -> o").soundness()
    unmarked = netfold.read("tr t i -> a b\ntr u a -> o\ntr v b -> o")
    assert unmarked.is_workflow_net and not unmarked.soundness()
    assert unmarked.soundness().trace[0].changes["i"] == (1, 0)
    assert "no source" in netfold.read(LAMP).soundness().reason


def test_unfold(tmp_path):
    prefix = netfold.read(LAMP).unfold(output=tmp_path / "prefix.pnml")
    assert (prefix.events, prefix.cutoffs, prefix.complete) == (2, 1, True)
    assert len(netfold.load(tmp_path / "prefix.pnml").places) == prefix.conditions
    assert not netfold.load("example:philosophers.net").unfold(max_events=1).complete


def test_simulation_and_the_markov_chain_agree():
    net = netfold.Net()
    off, on = net.place("off", 1), net.place("on")
    net.transition("up", off, on, rate=1)
    net.transition("down", on, off, rate=3)
    model = net.build()
    assert model.solve(probability="on").probability == {"on": pytest.approx(0.25)}
    assert model.solve(at=0.5).tokens["on"] == pytest.approx(0.25 * (1 - math.exp(-2)))
    assert model.solve(until="on").time_until == pytest.approx(1)
    assert model.solve(until="on", at=1).reached == pytest.approx(1 - math.exp(-1))
    runs = model.simulate(time=1000, trace=True)
    assert runs.runs == 30 and runs.throughput["up"].mean == pytest.approx(0.75, rel=0.05)
    assert runs.tokens == model.simulate(time=1000).tokens
    assert runs.trace[0].time > 0 and model.replay(runs.trace)
    assert model.simulate(until="on").reached.mean == 1


@pytest.mark.parametrize("wrong", [{"time": -1}, {"runs": 0}, {"confidence": 1}, {"time": 1, "warmup": 2}])
def test_a_wrong_simulation_is_refused(wrong):
    with pytest.raises(ValueError):
        netfold.read(LAMP).simulate(**wrong)


def test_convert_and_replay(tmp_path):
    lamp = netfold.read(LAMP)
    lamp.save(tmp_path / "lamp.lola")
    assert (tmp_path / "lamp.lola").read_text() == lamp.convert("lola")
    lamp.ask("EF on").trace.save(tmp_path / "run")
    (run,) = netfold.load(tmp_path / "lamp.lola").replay_file(tmp_path / "run")
    assert (run.name, run.valid, run.trace.marking) == ("EF on", True, {"on": 1})
    broken = lamp.replay(["up", "up", "down"])
    assert not broken and len(broken.trace) == 1 and "step 2" in broken.reason
    assert lamp.replay([]).trace.marking == {"off": 1}


def test_the_manual_and_the_docstrings_show_what_they_print():
    pytest.importorskip("pm4py")
    page = (Path(__file__).parent.parent / "README.md").read_text(encoding="utf-8").replace("```", "")
    manual = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(page, {}, "manual", None, 0))
    for result in manual, doctest.testmod(netfold), doctest.testmod(netfold._net):
        assert result.attempted and not result.failed
