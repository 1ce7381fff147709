"""Cost-complexity pruning (Breiman et al., CART): the splits that save most for each leaf that they add."""

from __future__ import annotations

import math

from pearl_ros.abstraction.arrays import Floats
from pearl_ros.abstraction.state_tree import Split, StateTree
from pearl_ros.learning.gate import FEW_LEAVES

# The price of a leaf lies between these shares of what one leaf for everything loses, and is found in so many halvings.
MIN_PRICE, MAX_PRICE, HALVINGS = 1e-9, 1.0, 14


def splits_to_keep(tree: StateTree, loss: Floats, max_leaves: int) -> tuple[int, ...]:
    """The inner nodes of the best subtree of the binary `tree` with at most `max_leaves`, parents first.

    `loss` is what each node would lose as a leaf.
    """
    first_child, losses = tree.first_child.tolist(), loss.tolist()

    def worth_their_price(share: float) -> tuple[int, ...]:
        price = share * losses[0]
        cost, pays = [each + price for each in losses], [False] * len(losses)
        for node in reversed(range(len(losses))):
            if (child := first_child[node]) and cost[child] + cost[child + 1] < cost[node]:
                cost[node], pays[node] = cost[child] + cost[child + 1], True
        kept = [0] * pays[0]
        for node in kept:
            kept.extend(child for child in (first_child[node], first_child[node] + 1) if pays[child])
        return tuple(kept)

    low, high = MIN_PRICE, MAX_PRICE
    if len(kept := worth_their_price(low)) < max_leaves:
        return kept
    for _ in range(HALVINGS):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if len(worth_their_price(middle)) < max_leaves else (middle, high)
    return worth_their_price(high)


def best_at_price(tree: StateTree, loss: Floats, prunings: list[tuple[int, ...]], price: float) -> tuple[int, ...]:
    """The one of `prunings` that loses least, if each doubling of its leaves costs `price`."""

    def cost(kept: tuple[int, ...]) -> float:
        saved = sum(loss[node] - loss[tree.children(node)].sum() for node in kept)
        return float(price * math.log2(FEW_LEAVES + len(kept) + 1) - saved)

    return min(prunings, key=cost)


def rebuilt(root: StateTree, grown: StateTree, splits: dict[int, Split]) -> tuple[StateTree, dict[int, int]]:
    """`root` with only these `splits` of `grown`, and the new number of each node that stays."""
    tree, number, level = root, {0: 0}, [0]
    while level := [node for node in level if node in splits]:
        tree = tree.refined({number[node]: splits[node] for node in level})
        for node in level:
            number.update(zip(grown.children(node), tree.children(number[node]), strict=True))
        level = [child for node in level for child in grown.children(node)]
    return tree, number
