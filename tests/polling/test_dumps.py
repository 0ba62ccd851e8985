import os
import shutil
from unittest.mock import patch

from dashboard.config import Config
from dashboard.kube.sources import resolve_sources
from dashboard.polling import dumps
from tests.support.paths import RECORDINGS


def test_a_dump_that_was_read_at_start_up_is_read_again_only_if_it_has_changed(tmp_path):
    file = shutil.copy(RECORDINGS / "healthy.json", tmp_path)
    config = Config(dumps=[file])
    [source] = resolve_sources(config)
    with patch.object(dumps, "read_dump", wraps=dumps.read_dump) as read:
        dumps.read_ahead(source, config)
        healthy = set(dumps.load(source, config).sealed_keys())
        assert read.call_count == 1

        dumps.read_ahead(source, config)
        shutil.copy(RECORDINGS / "foreign-key.json", file)
        os.utime(file, (0, 0))
        assert healthy.isdisjoint(dumps.load(source, config).sealed_keys())
