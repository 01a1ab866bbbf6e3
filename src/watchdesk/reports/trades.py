"""What the owner is shown before confirming an order."""

from datetime import timedelta

from watchdesk.market.instrument import parse
from watchdesk.market.money import worth
from watchdesk.market.proposal import Proposal
from watchdesk.reports.voice import Voice


def describe_proposal(voice: Voice, proposal: Proposal, expiry: timedelta) -> str:
    order, idea, rating = proposal.order, proposal.idea, proposal.rating
    values = order.model_dump() | proposal.model_dump(include={"id", "origin", "reference", "priced_on", "stop"})
    values |= {"amount": worth(order.quantity, order.limit), "currency": parse(order.symbol).currency}
    lines = [voice.say("stop_proposal" if proposal.origin == "stop" else "proposal", **values)]
    plan = idea.model_dump(
        include={"entry_low", "entry_high", "target", "horizon_days", "confidence"}, exclude_none=True
    )
    plan |= {"stop": proposal.stop} if order.side == "buy" else {}
    lines += [" · ".join(voice.say(f"plan_{name}", value=value) for name, value in plan.items())]
    lines += [
        voice.say(f"proposal_{key}", text=text) for key in ("reasons", "wrong_if") if (text := getattr(idea, key))
    ]
    if rating and proposal.origin != "stop":
        lines.append(voice.say("rating" if rating.industry is None else "rating_industry", rating=rating))
    lines += [voice.say(f"remark_{code}") for code in proposal.remarks]
    return "\n".join([*filter(None, lines), "", voice.say("proposal_how", minutes=expiry // timedelta(minutes=1))])
