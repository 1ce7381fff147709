import pytest

from pearl_ros.learning.settings import LEARNERS


@pytest.fixture(params=LEARNERS)
def learner(request):
    return request.param
