import pytest

from hf_ssn.booking.data.files import load_booking
from hf_ssn.booking.dialogue import Domain


@pytest.fixture(scope="session")
def domain():
    return Domain(load_booking("demo"))
