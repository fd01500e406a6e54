from proofcheck import lemma
from proofcheck.budget import Deadline
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.proof.argument import check_argument
from proofcheck.kernel.proof.certificate import Have, Identity, Split, Substitute, Vanish
from proofcheck.kernel.proof.goal import Goal
from proofcheck.prove.search import find_argument


def goal_of(stated):
    statement = stated.statement
    plan = LoweringPlan(variable=next(iter(statement.domain.variables), None))
    (goal,) = Goal.list_goals(lower_claim(statement.setting, statement.claim, statement.domain, plan))
    return goal


def goal_for(claim, given=()):
    return goal_of(lemma("claim", claim, given))


def argued(goal, **options):
    """The argument found, checked again here, or None."""
    argument = find_argument(goal, Deadline.after(60), **options)
    if argument is not None:
        check_argument(goal, argument)
    return argument


def parts(argument):
    yield argument
    if isinstance(argument, Split):
        yield from (*parts(argument.holds), *parts(argument.fails))
    elif isinstance(argument, Have | Vanish | Substitute):
        yield from parts(argument.then)


def cited(goal, argument):
    identities = [part for part in parts(argument) if isinstance(part, Identity)]
    return sorted(goal.problem.get_fact(which).name for identity in identities for which, _ in identity.multipliers)
