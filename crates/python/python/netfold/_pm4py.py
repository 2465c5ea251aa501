"""From and to the nets of pm4py, which is imported only here, and only when it is needed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import InputError, warn
from ._model import Limits, Model
from ._net import Net

if TYPE_CHECKING:
    from typing_extensions import Unpack


def from_pm4py(net: Any, initial_marking: Mapping[Any, int], final_marking: Mapping[Any, int] | None = None) -> Model:
    """The model of a pm4py `PetriNet` with its markings, labels, weights, and inhibitor and reset arcs.

    A node whose name another has already gets a suffix such as `_2`. As in pm4py, an inhibitor arc tests for an empty
    place, whatever its weight.
    """
    objects = import_module("pm4py.objects.petri_net.obj")
    built, places = Net(str(net.name or "")), _unique_names(net.places)

    def marked(marking: Mapping[Any, int]) -> dict[str, int]:
        for place in marking.keys() - places.keys():
            raise InputError(f"a marking has the place `{place}`, which is not in the net")
        return {places[place]: tokens for place, tokens in marking.items()}

    initial = marked(initial_marking)
    for name in places.values():
        built.place(name, initial.get(name, 0))
    transitions = _unique_names(net.transitions)
    for transition, name in transitions.items():
        inputs: dict[str, int] = {}
        outputs: dict[str, int] = {}
        inhibitors, resets = {}, []
        for arc in transition.in_arcs:
            place = places[arc.source]
            if isinstance(arc, objects.InhibitorNet.InhibitorArc):
                inhibitors[place] = 1
            elif isinstance(arc, objects.ResetNet.ResetArc):
                resets.append(place)
            else:
                inputs[place] = inputs.get(place, 0) + arc.weight
        for arc in transition.out_arcs:
            place = places[arc.target]
            outputs[place] = outputs.get(place, 0) + arc.weight
        label = None if transition.label is None else str(transition.label)
        built.transition(name, inputs, outputs, inhibitors=inhibitors, resets=resets, label=label, silent=label is None)
    if any("guard" in transition.properties for transition in transitions):
        warn(["the guards of this data net are left out"])
    if final_marking:
        built.final(marked(final_marking))
    return built.build()


def _unique_names(nodes: Iterable[Any]) -> dict[Any, str]:
    """The nodes in the order of their names, since pm4py keeps them in sets."""
    names = {node: str(node.name) for node in sorted(nodes, key=lambda node: str(node.name))}
    taken, uses = set(names.values()), Counter[str]()
    if len(taken) < len(names):
        for node, name in names.items():
            uses[name] += 1
            if uses[name] > 1:
                while f"{name}_{uses[name]}" in taken:
                    uses[name] += 1
                names[node] = f"{name}_{uses[name]}"
                taken.add(names[node])
    return names


def to_pm4py(model: Model, **limits: Unpack[Limits]) -> tuple[Any, Any, Any]:
    """The pm4py net of a model, with its initial and its final marking. A typed net is expanded.

    A read arc becomes a loop. A net whose behaviour pm4py cannot express raises `InputError`.
    """
    objects = import_module("pm4py.objects.petri_net.obj")
    add_arc = import_module("pm4py.objects.petri_net.utils.petri_utils").add_arc_from_to
    parts, warnings = model._native.parts(_native.Limits(**limits))
    if len(parts["finals"]) > 1:
        warnings.append("pm4py takes one final marking, so only the first is given")
    warn(warnings)
    is_plain = not any(arcs[3] or resets for _, _, arcs, resets in parts["transitions"])
    net = (objects.PetriNet if is_plain else objects.ResetInhibitorNet)(model.name)
    places = [objects.PetriNet.Place(name) for name, _ in parts["places"]]
    net.places.update(places)
    for name, label, arcs, resets in parts["transitions"]:
        transition = objects.PetriNet.Transition(name, None if name in model._silent else label)
        net.transitions.add(transition)
        inputs, outputs, reads, inhibitors = map(dict, arcs)
        for place, weight in reads.items():
            if (more := weight - inputs.get(place, 0)) > 0:
                inputs[place], outputs[place] = weight, outputs.get(place, 0) + more
        if any(weight != 1 for weight in inhibitors.values()):
            raise InputError(f"pm4py cannot express the weighted inhibitor arc of `{name}`")
        if not inputs.keys().isdisjoint(resets):
            raise InputError(f"pm4py cannot express that `{name}` needs tokens on a place that it resets")
        for place, weight in inputs.items():
            add_arc(places[place], transition, net, weight)
        for place, weight in outputs.items():
            add_arc(transition, places[place], net, weight)
        for kind, tested in ("inhibitor", inhibitors), ("reset", resets):
            for place in tested:
                add_arc(places[place], transition, net, type=kind)
    initial = {place: tokens for place, (_, tokens) in zip(places, parts["places"]) if tokens}
    final = {places[place]: tokens for marking in parts["finals"][:1] for place, tokens in marking}
    return net, objects.Marking(initial), objects.Marking(final)
