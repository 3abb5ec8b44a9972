"""How much aeration each pond has: what is installed, and the share of it that can run."""

from msgspec.structs import replace

from gateway.control.aeration import aerators
from gateway.control.state import AeratorState, Installed, PondState, State

REMEMBERED_SECONDS = 14 * 86400  # longer than the history that a forecast reads
FINDING_SECONDS = 60  # what is found missing this soon after a start was missing before it


def update(state: State, ponds: list[PondState], now: float) -> list[PondState]:
    """Returns the ponds whose working share has changed."""
    carried = _carried_by_generator(state) if state.mains is False and state.config.farm.generator_kw else None
    changed = []
    for pond in ponds:
        share = 0.0
        for name, aerator in pond.aerators.items():
            if aerators.can_be_counted_on(state, aerator) and (carried is None or (pond.config.name, name) in carried):
                share += pond.configured.shares[name]
        if (share := round(share, 3)) != pond.working_share:
            if share < pond.working_share and now - state.began.monotonic > FINDING_SECONDS:
                pond.share_fell_at = now
            pond.working_share = share
            changed.append(pond)
    return changed


def _carried_by_generator(state: State) -> set[tuple[str, str]]:
    """The aerators that would have power if every pond that is heading for its aerators asked for all of them."""

    def in_turn(pond: PondState) -> list[AeratorState]:
        sound = [each for each in pond.aerators.values() if aerators.can_be_counted_on(state, each)]
        return sorted(sound, key=lambda aerator: not aerator.wanted)

    def can_do_without(pond: PondState) -> bool:
        return bool(pond.ahead and pond.ahead.off.low.q50 > pond.config.limits.do_aerate and not pond.needs_aeration)

    # As in `switching`, every pond gets one before any gets two.
    claims = [
        ((not aerator.wanted, can_do_without(pond), nth), name, aerator)
        for name, pond in state.ponds.items()
        if pond.mode != "empty"
        for nth, aerator in enumerate(in_turn(pond))
    ]
    spare, carried = state.config.farm.generator_kw or 0.0, set()
    for _, name, aerator in sorted(claims, key=lambda claim: claim[0]):
        if (power := aerator.config.kw or 0.0) <= spare + 1e-9:
            spare -= power
            carried.add((name, aerator.config.name))
    return carried


def note_installed(pond: PondState, wall: float) -> None:
    """After a start, when the configuration may have more or fewer aerators than before."""
    present = Installed(wall, len(pond.aerators), pond.configured.kw)
    if not pond.installed or (pond.installed[-1].count, pond.installed[-1].kw) != (present.count, present.kw):
        recent = sum(wall - each.wall < REMEMBERED_SECONDS for each in pond.installed)
        if pond.installed:
            pond.forecast = pond.forecast and replace(pond.forecast, aeration=None)
        pond.installed, pond.transfer_rate = (*pond.installed[-recent - 1 :], present), None


def earlier_power(pond: PondState) -> tuple[tuple[float, float], ...]:
    """For `Site`. The history holds aeration as a share of what was installed at the time."""
    if not pond.aerators:
        return ()
    present = pond.installed[-1]
    return tuple(
        (after.wall, before.kw / present.kw if before.kw and present.kw else before.count / present.count)
        for before, after in zip(pond.installed, pond.installed[1:], strict=False)
    )
