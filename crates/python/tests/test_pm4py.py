"""Conversions, held to pm4py's own firing rule and soundness check."""

import random

import netfold
import pytest

pm4py = pytest.importorskip("pm4py")
objects = pytest.importorskip("pm4py.objects.petri_net.obj")
semantics = pytest.importorskip("pm4py.objects.petri_net.inhibitor_reset.semantics")


def count_by_pm4py(net, initial, _):
    seen, waiting = {frozenset(initial.items())}, [initial]
    for marking in waiting:
        for transition in semantics.enabled_transitions(net, marking):
            after = semantics.execute(transition, net, marking)
            if frozenset(after.items()) not in seen:
                seen.add(frozenset(after.items()))
                waiting.append(after)
    return len(seen)


@pytest.mark.parametrize("seed", range(30))
def test_both_directions_keep_the_state_space(seed):
    choose, net = random.Random(seed), netfold.Net()
    places = [net.place(f"p{at}", choose.randrange(4)) for at in range(5)]
    for at in range(6):
        source, target, third = choose.sample(places, 3)
        weight, kind = choose.randint(1, 2), choose.choice(["reads", "inhibitors", "resets"])
        more = {choose.choice([source, third]): 3} if kind == "reads" else third
        net.transition(f"t{at}", {source: weight}, {target: choose.randint(1, weight)}, **{kind: more})
    theirs = netfold.to_pm4py(net.build())
    assert net.build().states().states == count_by_pm4py(*theirs) == netfold.from_pm4py(*theirs).states().states


def test_labels_silence_and_markings_come_back():
    process = pm4py.convert_to_petri_net(pm4py.parse_process_tree("->( 'pay in', X( tau, 'b' ), +( 'b', 'c' ) )"))
    model = netfold.from_pm4py(*process)
    assert model.ask('EF enabled("pay in")') and model.soundness()

    def summary(net, *markings):
        arcs = {(arc.source.name, arc.target.name, arc.weight) for arc in net.arcs}
        return {t.name: t.label for t in net.transitions}, arcs, [str(marking) for marking in markings]

    assert summary(*netfold.to_pm4py(model)) == summary(*process)


def test_nodes_of_one_name_stay_apart():
    places = [objects.PetriNet.Place(name) for name in ("p", "p", "p_2", "p")]
    model = netfold.from_pm4py(objects.PetriNet("n", set(places)), objects.Marking(places))
    assert sorted(model.places) == ["p", "p_2", "p_3", "p_4"]


@pytest.mark.parametrize(
    "arcs, is_sound",
    [
        ("tr t i -> a b\ntr u a b -> o", True),
        ("tr t i -> a\ntr u i -> b\ntr v a b -> o", False),
        ("tr t i -> a b\ntr u a -> o\ntr v b -> o", False),
    ],
)
def test_soundness_is_pm4pys(arcs, is_sound):
    net, initial, _ = netfold.to_pm4py(netfold.read(f"pl i (1)\n{arcs}"))
    final = objects.Marking(place for place in net.places if place.name == "o")
    assert netfold.from_pm4py(net, initial, final).soundness().holds is is_sound
    assert pm4py.check_soundness(net, initial, final)[0] is is_sound


@pytest.mark.parametrize("text", ["tr t p?-2 -> q", "tr t p ->\ntr u p ->\npr t > u", "tr t [1,2] p ->"])
def test_what_pm4py_cannot_express_is_refused(text):
    with pytest.raises(netfold.InputError, match="pm4py cannot express"):
        netfold.to_pm4py(netfold.read(text, "tina"))
