import dataclasses

import numpy as np
import pytest

from pearl_ros.abstraction.state_sets import StateSet
from pearl_ros.options.invention.endpoints import identify_option_endpoints, invent_abstract_options
from pearl_ros.options.library import Library
from pearl_ros.options.planning.planner import GOAL, PlannableCat
from pearl_ros.policy.chain import Chain
from pearl_ros.policy.option import OptionSignature

P = np.array([False, False, True])
DESTINATION = StateSet.box([3, 3, 1], [4, 4, 1])


def invent(cat, ride, sigma_threshold=1.0):
    endpoints = identify_option_endpoints(cat.tree, P, ride, 0, sigma_threshold)
    options = invent_abstract_options(cat.tree, P, ride, endpoints, [cat] * len(ride))
    options[-1].termination = DESTINATION
    return options


@pytest.fixture
def library(taxi_cat, ride):
    library = Library(taxi_cat, bridge_cost=8.0)
    library.changes.note(ride)
    for option in invent(taxi_cat, ride):
        library.add(option)
    return library


def test_a_change_of_context_is_cut_off_on_both_sides(taxi_cat, ride):
    assert identify_option_endpoints(taxi_cat.tree, P, ride, 0, 1.0) == [0, 12, 13, 25]
    assert identify_option_endpoints(taxi_cat.tree, P, ride, 7, 1.0) == [0, 25]


def test_sigma_cuts_every_segment_where_it_crosses_a_high_border(taxi_cat):
    there = np.column_stack([np.linspace(3.95, 0.05, 40), np.full(40, 0.5), np.zeros(40)])
    ride = np.concatenate([there, there[::-1] + [0, 0, 1]])
    # Steps 20 and 60 cross x = 2; step 30 crosses x = 1, a lower border.
    assert identify_option_endpoints(taxi_cat.tree, P, ride, 0, 0.95) == [0, 20, 39, 40, 60, 79]


def test_options_in_words(library):
    assert [str(option) for option in library.options] == [
        "p = 0, x < 2.00, y >= 2.00 or p = 0, x >= 2.00, y >= 2.00 → p = 0, x < 1.00, y < 1.00",
        "p = 0, x < 1.00, y < 1.00 → p = 1",
        "p = 1, x < 2.00, y < 2.00 or p = 1, x < 2.00, y >= 2.00 → p = 1, x >= 3.00, y >= 3.00",
    ]


def test_applicable(library):
    assert [option.number for option in library.applicable([0.5, 0.5, 0])] == [1]
    assert library.applicable([3, 1, 0]) == []


def test_duplicates_merge(library, taxi_cat, ride):
    again = [library.add(option) for option in invent(taxi_cat, ride[4:])]
    assert again == library.options and [option.number for option in again] == [0, 1, 2]
    assert again[0].applies([3.5, 3.5, 0])


def test_known_options_compose(library):
    assert library.plan([3, 3, 0], DESTINATION) == library.options


def test_gaps_are_bridged(library):
    to_passenger, pick_up, _ = library.options
    elsewhere = StateSet.box([3, 0, 1], [4, 1, 1])
    first, *middle, last = library.plan([1.5, 0.5, 0], elsewhere)
    assert isinstance(first, OptionSignature) and first.termination is pick_up.initiation and not first.to_goal
    assert middle == [pick_up]
    assert last.to_goal and last.termination is elsewhere
    assert to_passenger in library.plan([3, 3, 0], elsewhere)


def test_a_failed_option_gives_way_to_its_lifted_transition(library):
    _, pick_up, to_destination = library.options
    *_, bridge, last = plan = library.plan([3, 3, 0], DESTINATION, excluded={pick_up})
    assert pick_up not in plan and last is to_destination and bridge.termination is to_destination.initiation


def test_with_no_options_the_plan_is_one_signature(taxi_cat, ride):
    library = Library(taxi_cat, 8.0)
    library.changes.note(ride)
    (only,) = library.plan([3, 3, 0], DESTINATION)
    assert only.to_goal


@pytest.mark.parametrize("start", [(3, 3, 0), (3, 1, 0), (1.5, 1.5, 0), (3, 1, 1)])
@pytest.mark.parametrize("bridge_cost", [0.1, 1, 8])
def test_the_search_finds_a_cheapest_path(library, start, bridge_cost):
    graph = PlannableCat(library.universal, P, library.changes.stride, library.options, DESTINATION, bridge_cost)
    source = graph.vertex(np.array(start, float))
    cheapest, pending = {source: 0.0}, [source]
    while pending:  # relax every edge until nothing improves
        for target, cost, _ in graph.edges(vertex := pending.pop()):
            assert graph.heuristic(vertex) <= cost + graph.heuristic(target) + 1e-9
            if cheapest[vertex] + cost < cheapest.get(target, np.inf):
                cheapest[target] = cheapest[vertex] + cost
                pending += [] if target == GOAL else [target]
    came_by, vertex, cost = graph.search(source), GOAL, 0
    while vertex != source:
        vertex, edge = came_by[vertex]
        cost += edge.cost
    assert cost == pytest.approx(cheapest[GOAL])


def test_a_chain_moves_on_when_an_option_or_its_change_is_done(library):
    chain = Chain(library.options, complete=True)
    assert chain.leg_at(0, np.array([3.0, 3, 0])) == 0
    assert chain.leg_at(0, np.array([0.5, 0.5, 0])) == 1
    assert chain.leg_at(0, np.array([1.5, 0.5, 1])) == 2
    assert chain.leg_at(2, np.array([3.5, 3.5, 1])) == 2


def test_a_stale_option_goes_once_another_does_its_work(library):
    to_passenger, pick_up, to_destination = library.options
    moved = dataclasses.replace(pick_up, initiation=StateSet.box([3, 0, 0], [4, 1, 0]), entry=np.array([3.5, 0.5, 0]))
    library.note_solved(1, [library.add(moved), to_destination], failed={pick_up, to_passenger})
    assert library.options == [to_passenger, to_destination, moved]
    assert (to_passenger.failures, moved.tasks) == (1, (1,))


def test_a_chain_finds_its_way_back_through_every_context_that_the_library_covers(library):
    def change(start, end, **fields):
        entry, outcome = np.array([[0.5, 0.5, start], [0.5, 0.5, end]])
        sets = {"initiation": StateSet.agreeing(entry, P), "termination": StateSet.agreeing(outcome, P)}
        return library.add(dataclasses.replace(pick_up, entry=entry, outcome=outcome, **sets | fields))

    to_passenger, pick_up, to_destination = options = list(library.options)
    ways = [change(2, 0), change(3, 2)]
    change(2, 3), change(4, 5), change(6, 1, final=True)  # these lead away, nowhere, and to the episode's end
    assert list(library.ways_back(options)) == ways

    chain, leg, acting = library.chain(options, complete=True), 0, []
    for passenger in (0, 3, 3, 2, 0, 1, 2):
        acting.append(chain.legs[leg := chain.leg_at(leg, np.array([3.0, 1, passenger]))])
    assert acting == [to_passenger, ways[1], ways[1], ways[0], to_passenger, to_destination, ways[0]]
