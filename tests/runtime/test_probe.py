import psutil

from voicedesk.runtime.backends import CPU
from voicedesk.runtime.heap import release_freed_memory
from voicedesk.runtime.probe import WEIGHT_BYTES, Probe


def test_every_layer_has_weights_of_its_own_so_that_no_cache_holds_them(tmp_path):
    release_freed_memory()
    before = psutil.Process().memory_info().rss
    probe = Probe(tmp_path / "probe", CPU)
    assert 0.1 < probe().std() < 10
    assert psutil.Process().memory_info().rss - before > WEIGHT_BYTES / 2
