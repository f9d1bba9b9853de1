"""Listens to the gradients that one call of a layer gives, and changes none.

A tensor's own gradient also holds what other layers send it. So the hooks sit on the nodes that the
call added to the autograd graph, where those lead to its inputs.
"""

import sys
from collections.abc import Callable
from typing import Any

Edge = tuple[Any, int]  # a node, and which of its inputs


def edges_to(inputs: dict[str, Any]) -> dict[Edge, str]:
    """Before the call, which may overwrite x."""
    torch = sys.modules["torch"]
    wanted = {role: t for role, t in inputs.items() if t.requires_grad and torch.is_grad_enabled()}
    found = {role: torch.autograd.graph.get_gradient_edge(t) for role, t in wanted.items()}
    return {(edge.node, edge.output_nr): role for role, edge in found.items()}


def next_node_number() -> int:
    return int(sys.modules["torch"].autograd._get_sequence_nr())


def owner_of(y: Any) -> Any:
    """A view's node leaves the graph if the view is changed in place, and its base's stays."""
    base = y._base
    is_whole = base is not None and base.grad_fn is not None and base.numel() == y.numel()
    return base if is_whole else y


def outlets_of(y: Any, edges: dict[Edge, str], first_number: int) -> dict[Any, dict[int, str]]:
    """For each node of the call, which of its results go to an input. It is empty if the call
    uses a node from before it, such as a cast that autocast has kept."""
    outlets: dict[Any, dict[int, str]] = {}
    waiting = [owner_of(y).grad_fn]
    seen = set(waiting)
    while waiting:
        node = waiting.pop()
        if node._sequence_nr() < first_number:
            return {}
        for place, edge in enumerate(node.next_functions):
            if edge in edges:
                outlets.setdefault(node, {})[place] = edges[edge]
            elif edge[0] is not None and edge[0] not in seen:
                seen.add(edge[0])
                waiting.append(edge[0])
    return outlets


class Listener:
    """Calls `done` with dy and the other gradients by name, after the first backward."""

    def __init__(
        self,
        y: Any,
        outlets: dict[Any, dict[int, str]],
        done: Callable[[dict[str, Any]], None],
    ) -> None:
        self.done = done
        self.gradients: dict[str, Any] = {}
        self.first_pass: int | None = None
        self.pending = [role for outlet in outlets.values() for role in outlet.values()]
        owner = owner_of(y)
        self.output = owner.output_nr
        self.owner_strides, self.y_layout = owner.stride(), (y.shape, y.stride())
        self.handles = [node.register_hook(self.hook_for(at)) for node, at in outlets.items()]
        # A node's own hook sees dy as the user's hooks on y have left it.
        self.handles.append(owner.grad_fn.register_prehook(self.note_dy))

    def is_first_pass(self) -> bool:
        """A gradient penalty goes through the same nodes again, with other gradients."""
        number = sys.modules["torch"]._C._current_graph_task_id()
        if self.first_pass is None:
            self.first_pass = number
        return bool(self.handles) and number == self.first_pass

    def note_dy(self, given: tuple[Any, ...]) -> None:
        gradient = given[self.output]
        if gradient is not None and self.is_first_pass():
            copy = gradient.detach().new_empty_strided(gradient.shape, self.owner_strides)
            self.gradients["dy"] = copy.copy_(gradient.detach()).as_strided(*self.y_layout)

    def hook_for(self, outlet: dict[int, str]) -> Callable[[Any, Any], None]:
        def note(results: tuple[Any, ...], _: Any) -> None:
            for place, role in outlet.items():
                if results[place] is not None and self.is_first_pass():
                    self.add(role, results[place].detach())
            if not self.pending:
                self.finish()

        return note

    def add(self, role: str, part: Any) -> None:
        """The parts are summed as autograd sums them, which may reuse their memory."""
        so_far = self.gradients.get(f"d{role}")
        self.gradients[f"d{role}"] = part.clone() if so_far is None else so_far + part
        if role in self.pending:
            self.pending.remove(role)

    def finish(self) -> None:
        """A gradient of which a part has not come is left out."""
        if not self.handles:
            return
        for handle in self.handles:
            handle.remove()
        self.handles = []
        whole = {name: g for name, g in self.gradients.items() if name[1:] not in self.pending}
        self.gradients = {}
        self.done(whole if "dy" in whole and len(whole) > 1 else {})
