import pytest
from hypothesis import given
from hypothesis import strategies as st

from relook import RelookError
from relook.archive.manifest import read_manifest

CLEAN = "path,code,withdrawal_start\nSäle/a.mp4,P-01,310.5\nb.mp4,007,\n"


def read(folder, text, encoding="utf-8"):
    (folder / "m.csv").write_bytes(text.encode(encoding))
    return [(e.path.relative_to(folder).as_posix(), *e[1:]) for e in read_manifest(folder / "m.csv")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("310.5", "310,5") + ";;\n", "utf-8"),
        (
            'Trial\n\nStudy Code, Notes, Withdrawal (s), File\nP-01,"a, b",5:10.5,Säle\\a.mp4\n007,,NA,b.mp4',
            "utf-8",
        ),
    ],
)
def test_a_manifest_means_the_same_however_it_was_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [("Säle/a.mp4", "P-01", 310.5), ("b.mp4", "007", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("withdrawal_start", "withdrawl_start"), "no such column as 'withdrawl_start'"),
        (CLEAN.replace("withdrawal_start", "withdrawal (min)"), "must be in seconds"),
        (CLEAN.replace("007", "p-01"), "line 3: the code p-01 is given twice"),
        (CLEAN.replace("007", "../up"), "line 3: '../up' cannot name a folder"),
        (CLEAN.replace("310.5", "310,5"), "line 2: has more cells"),
        (CLEAN.replace("310.5", "soon"), "line 2: write the withdrawal's start as"),
        (CLEAN.replace("310.5", "0.00358796"), "line 2: write the withdrawal's start as"),
        (CLEAN.partition("\n")[2], "must name the columns"),
    ],
)
def test_what_is_doubtful_is_named(tmp_path, text, cause):
    with pytest.raises(RelookError, match=cause):
        read(tmp_path, text)
    with pytest.raises(RelookError, match="line 2: not UTF-8"):
        read(tmp_path, CLEAN, "cp1252")


@given(seconds=st.integers(0, 20_000))
def test_times_may_be_written_as_a_clock(tmp_path_factory, seconds):
    minutes, rest = divmod(seconds, 60)
    for written in (f"{minutes}:{rest:02}", f"{minutes // 60:02}:{minutes % 60:02}:{rest:02}"):
        assert read(tmp_path_factory.getbasetemp(), CLEAN.replace("310.5", written))[0][2] == seconds
