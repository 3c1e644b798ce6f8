import logging

from askwho import Router, read
from askwho.persistence.importing import index_directory
from askwho.retrieval.settings import Settings

POSTS = """id,parent_id,author,created_at,body,deleted_at
1,,ann,2024-03-02,Why does the chain slip,
2,1,bo,2024-03-03,Replace the worn cassette,
3,1,bo,2024-03-04,Then adjust the derailleur,
4,1,ann,2024-03-05,The cassette is new,
5,1,,2024-03-06,Oil the chain,
6,1,cy,2024-03-07,+1,
7,9,cy,2024-03-08,Pump the tyre,
8,1,di,2024-03-01,Shorten the chain,
10,1,ed,2024-03-09,Buy a new bicycle,2024-03-10
"""


def test_replies_read_add_up_to_answers_and_reasons(tmp_path, caplog):
    (tmp_path / "p.csv").write_text(POSTS)
    (tmp_path / "p.comments.csv").write_text("id,post_id,author,created_at\n1,1,cy,2024-03-03\n")
    with caplog.at_level(logging.INFO, "askwho"):
        cached = index_directory(tmp_path / "index", read(tmp_path / "p.csv"), None, Settings())
    assert "1 answers" in str(Router(cached))
    assert (
        "Replies: 8 read, 1 counted as answers. Not counted: 1 deleted or dated too late, 1 to a missing or "
        "deleted question, 1 without an author, 1 by the asker, 1 dated before the question, 1 only a remark "
        'such as "+1", 1 by someone who had already answered.'
    ) in caplog.text
