import itertools

import pytest
from loopback_hub import Hub
from pushing import Pusher

_NUMBERS = itertools.count()


class Remote:
    """One repository of the loopback Hub."""

    def __init__(self, hub, pusher):
        self.hub = hub
        self.name = f"org/test-{next(_NUMBERS)}"
        self._pusher = pusher

    def push(self, folder, **options):
        return self._pusher(folder, self.name, **options)

    @property
    def repo(self):
        return self.hub.repos["dataset", self.name]

    @property
    def files(self):
        return self.repo.files


@pytest.fixture(scope="module")
def lasting_hub(request, tmp_path_factory):
    """Parametrize it indirectly for another storage."""
    storage = getattr(request, "param", "lfs")
    with Hub(tmp_path_factory.mktemp("hub") / "home", storage) as hub, Pusher(hub) as pusher:
        yield hub, pusher
        hub.shutdown()


@pytest.fixture
def remote(lasting_hub):
    hub, pusher = lasting_hub
    hub.fault = lambda *_: None
    hub.log.clear()
    return Remote(hub, pusher)
