"""What the owner is shown before confirming an order."""

from datetime import timedelta

from watchdesk.market.instrument import parse
from watchdesk.market.money import worth
from watchdesk.market.proposal import Proposal
from watchdesk.reports.voice import Voice


def describe_proposal(voice: Voice, proposal: Proposal, expiry: timedelta) -> str:
    order, idea = proposal.order, proposal.idea
    values = order.model_dump() | {
        "id": proposal.id,
        "origin": proposal.origin,
        "reference": proposal.reference,
        "priced_on": proposal.priced_on,
        "amount": worth(order.quantity, order.limit),
        "currency": parse(order.symbol).currency,
    }
    lines = [voice.say("proposal", **values)]
    lines += [
        voice.say(f"proposal_{key}", text=text) for key in ("reasons", "wrong_if") if (text := getattr(idea, key))
    ]
    return "\n".join([*lines, "", voice.say("proposal_how", minutes=expiry // timedelta(minutes=1))])
