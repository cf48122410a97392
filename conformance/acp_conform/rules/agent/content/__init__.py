"""Conservation laws: what goes into an agent comes out once, whole, in order and in its proper place.

The harness writes all that enters the agent, on both of its faces, so it knows what must leave it. Each rule says
which changes it allows. One fails only where content is lost, doubled or corrupted, and otherwise warns.
"""

from functools import partial

from ...base import essential_rule

law = partial(essential_rule, harm="misleading")
"""`essential_rule`, with what most of the laws declare."""
