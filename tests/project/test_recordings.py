import re
from pathlib import Path

from recorded import OUTSIDE, RECORDINGS, read_recording
from support import ROOT


def test_a_recording_holds_no_text_of_a_header_and_no_path():
    recordings = list(map(read_recording, RECORDINGS.iterdir()))
    assert recordings
    for recording in recordings:
        texts = [recording.host_preprocessed, recording.host_code, recording.host_calls, recording.stub_expanded]
        texts += [text for each in recording.passes for text in (each.preprocessed, each.front_end)]
        assert not OUTSIDE.search("".join(filter(None, texts))), recording.name
        paths = "|".join(re.escape(f"{folder}/") for folder in (ROOT, Path.home(), "/tmp", "site-packages"))
        assert not re.search(paths, repr(recording)), recording.name
