from gateway.formats.orc.codecs import codec_for
from gateway.formats.orc.proto import Compression
from gateway.server.worker.warm_up import load_compiled_code


def test_no_codec_is_left_for_a_query_to_compile(monkeypatch):
    loaded = []
    monkeypatch.setattr("gateway.formats.orc.codecs.codec_for", lambda x: loaded.append(codec_for(x).number))
    load_compiled_code()
    assert sorted(loaded) == sorted(set(Compression) - {Compression.NONE})
