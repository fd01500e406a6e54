"""Refuses a hypothesis that is meant to name a random value, but would force that value to be deterministic."""

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import DRAWS, INDEXED, ITEMS, Node, contains_op
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.notes.parse.semantic_analysis import walk_outside
from proofcheck.printing import format_text


def check_stages(setting: Setting) -> None:
    """Raise InputError if a hypothesis equates a name with a term that is drawn only after the name is known."""
    if not contains_op(setting.hypotheses, *DRAWS) and not setting.noises:
        return
    for fact in setting.hypotheses:
        while fact.op == "forall":
            fact = fact.args[1]
        if fact.op not in ("eq", "belongs"):
            continue
        subject = fact.args[0]
        if subject.op in ("param", "point") or (subject.op in ITEMS and subject.name not in setting.rules):
            nodes = (node for arg in fact.args[1:] for node in walk_outside(arg, "expect", "expect_at"))
            if any(node.op in INDEXED and _is_drawn_later(setting, node, subject) for node in nodes):
                raise InputError(
                    f"{format_text(subject)} is not declared to be random, but {format_text(fact)} ties it to a draw; "
                    "introduce it with `define`"
                )


def _is_drawn_later(setting: Setting, item: Node, subject: Node) -> bool:
    if item.op in ITEMS and not item.free and not setting.is_noise(item):
        definition = setting.get_definition(item.name, int(item.args[0].number))
        sources = setting.list_reachable(definition) if definition else []
    else:
        sources = setting.list_reachable(item)
    if not any(node.op in DRAWS or setting.is_noise(node) for node in sources):
        return False
    subject_lead = setting.get_stage_offset(subject) if subject.op in ITEMS else None
    if subject_lead is None:
        return True
    multiples, delay = build.split_index(build.sub(item.args[0], subject.args[0]))
    return not multiples and delay + (setting.get_stage_offset(item) or 0) > subject_lead
