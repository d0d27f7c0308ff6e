"""Movie-ticket booking: the environment of D3Q, and agents that plan with a world model."""

from importlib.util import find_spec


def register() -> None:
    if find_spec("gymnasium"):
        import gymnasium

        gymnasium.register("hf_ssn/MovieBooking-v0", "hf_ssn.booking.environment:MovieBookingEnv")
