import pytest

from hf_ssn.booking.dialogue import Domain
from hf_ssn.data_scripts.booking_files import load_booking


@pytest.fixture(scope="session")
def domain():
    return Domain(load_booking("demo"))
