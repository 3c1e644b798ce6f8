"""A spreadsheet's row of totals under a small table."""

import pytest

from askwho.sources.small_tables import read_contact_table, read_gold, read_limits, read_roster


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        (read_limits, "person,daily_cap,opt_out\n7,2,1\n8,3,1\nTotal,5,2\n,,\n"),
        (read_limits, "person,daily_cap\n7,0\n8,0\n\n GRAND TOTAL: ,0\n"),
        (read_limits, "person,daily_cap\n7,2\n8,3\nTotal,5.00E+00\n"),
        (read_roster, "person,topics\n7,stout\n8,wine\nTotal,2\n"),
        (read_contact_table, "person,email\n7,a@example.org\n8,b@example.org\nTotals,\n"),
        (read_gold, "id,label\n7,1\n8,1\nSum,2\n"),
    ],
)
def test_a_last_row_of_totals_is_skipped_with_a_note(tmp_path, caplog, reader, text):
    (tmp_path / "table.csv").write_text(text)
    with caplog.at_level("INFO", "askwho"):
        assert reader(tmp_path / "table.csv").to_series().to_list() == ["7", "8"]
    assert "a row of totals" in caplog.text


@pytest.mark.parametrize("rows", ["7,2,\nTotal,,yes", "Total,1,\n7,2,", "Total,1,"])
def test_a_person_may_be_called_total(tmp_path, rows):
    (tmp_path / "limits.csv").write_text(f"person,daily_cap,opt_out\n{rows}\n")
    assert "Total" in read_limits(tmp_path / "limits.csv")["person"]
