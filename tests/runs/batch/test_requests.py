import pytest

from localagent.runs.batch.requests import read_requests

REQUESTS = ["过去20日收盘价与成交量的相关系数", "5-day reversal", "收盘价除以60日均线"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\n \r\n"])
def test_a_file_as_editors_save_it(tmp_path, encoding, newline):
    (path := tmp_path / "requests.txt").write_bytes(newline.join(REQUESTS).encode(encoding))
    assert [each.request for each in read_requests(path)] == REQUESTS
