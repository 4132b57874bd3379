from tests.inspection.check_table import PAGE, with_current_table


def test_documented_table_is_the_catalog():
    page = PAGE.read_text()
    assert page == with_current_table(page), "run: python -m tests.inspection.check_table"
